# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""NFS 4 over RDMA, set up through the kernel's own files, with no daemon."""

from harness import roce

PORT = 20049
NFSD = "/proc/fs/nfsd"
EXPORT = "/run/tmp/nfs-export"
MOUNT = "/run/tmp/nfs-mount"
# A server that has just started lets no file be opened for this long.
LEAST_GRACE_SECONDS = 10
NEVER = 2**31 - 1
# NFSEXP_INSECURE_PORT | NFSEXP_NOSUBTREECHECK | NFSEXP_FSID
FLAGS = 0x2 | 0x400 | 0x2000


def export(server, client):
    """Return the name of the server's file that holds the data."""
    # The three channels get what rpc.mountd would answer: who the client is,
    # what it may do, and which folder has fsid 0 and so is the root.
    server.run(f"""
        [ -e /sys/module/rpcrdma ] || modprobe rpcrdma
        [ -e /sys/module/nfsd ] || modprobe nfsd
        mountpoint -q {NFSD} || mount -t nfsd nfsd {NFSD}
        mkdir {EXPORT}
        : >{EXPORT}/file
        echo -3 >{NFSD}/versions
        echo {LEAST_GRACE_SECONDS} >{NFSD}/nfsv4gracetime
        echo rdma {PORT} >{NFSD}/portlist
        echo 2 >{NFSD}/threads
        cd /proc/net/rpc
        echo nfsd {roce.ipv4(client)} {NEVER} client >auth.unix.ip/channel
        echo client {EXPORT} {NEVER} {FLAGS} 0 0 0 >nfsd.export/channel
        printf '%s\\n' 'client 1 \\x00000000 {NEVER} {EXPORT}' >nfsd.fh/channel
        """)
    return f"{EXPORT}/file"


def unexport(server):
    server.run(f"echo 0 >{NFSD}/threads; rm -r {EXPORT}")


def connect(client, server):
    """Return the name of the server's file on the client."""
    address = roce.ipv4(server)
    client.run(f"""
        [ -e /sys/module/rpcrdma ] || modprobe rpcrdma
        [ -e /sys/module/nfsv4 ] || modprobe nfsv4
        mkdir {MOUNT}
        mount --internal-only -t nfs4 {address}:/ {MOUNT} \\
            -o vers=4.2,proto=rdma,port={PORT},addr={address}""")
    return f"{MOUNT}/file"


def disconnect(client):
    client.run(f"umount --internal-only {MOUNT}; rmdir {MOUNT}")
