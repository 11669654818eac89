# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""NVMe over Fabrics, with a RAM disk as the target."""

from harness import roce

PORT = 4420
NQN = "nqn.2014-08.org.example:disk"
HOST = "12345678-1234-4234-8234-123456789abc"
SUBSYSTEM = f"/sys/kernel/config/nvmet/subsystems/{NQN}"
# Newer hosts refuse a Linux 5.10 target unless its last namespace is this one.
NAMESPACE = f"{SUBSYSTEM}/namespaces/1024"
LISTENER = "/sys/kernel/config/nvmet/ports/1"
BACKING_DISK = "/dev/ram0"


def export(server):
    export_at(server, roce.ipv4(server))


def export_at(server, address):
    server.run(f"""
        [ -e {BACKING_DISK} ] || modprobe brd rd_nr=1 rd_size=4096
        [ -e /sys/module/nvmet_rdma ] || modprobe nvmet_rdma
        if [ ! -e {SUBSYSTEM} ]; then
            mountpoint -q /sys/kernel/config ||
                mount -t configfs config /sys/kernel/config
            mkdir {SUBSYSTEM} {NAMESPACE} {LISTENER}
            echo 1 >{SUBSYSTEM}/attr_allow_any_host
            printf {BACKING_DISK} >{NAMESPACE}/device_path
            echo 1 >{NAMESPACE}/enable
            echo rdma >{LISTENER}/addr_trtype
            echo ipv4 >{LISTENER}/addr_adrfam
            echo {address} >{LISTENER}/addr_traddr
            echo {PORT} >{LISTENER}/addr_trsvcid
        fi
        ln -s {SUBSYSTEM} {LISTENER}/subsystems/disk""")


def unexport(server):
    server.run(f"rm {LISTENER}/subsystems/disk")


def connect(client, server):
    return connect_to(client, roce.ipv4(server))


def connect_to(client, address, options=""):
    """Return the name of the client's new disk."""
    return client.run(f"""
        [ -e /sys/module/nvme_rdma ] || modprobe nvme_rdma
        nvme connect -t rdma -a {address} -s {PORT} -n {NQN} {options} \\
            --hostnqn nqn.2014-08.org.nvmexpress:uuid:{HOST} --hostid {HOST} \\
            --keep-alive-tmo 120 --queue-size 16 >connect.log
        until [ -b /dev/nvme*n1 ]; do sleep 0.1; done
        echo /dev/nvme*n1""").strip()


def disconnect(client):
    assert "disconnected 1 " in client.run(f"nvme disconnect -n {NQN}")
