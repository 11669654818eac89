# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A SCSI disk in a file, for the kernel's SRP and iSER targets to offer."""

TARGET = "/sys/kernel/config/target"
BACKSTORE = f"{TARGET}/core/fileio_0/disk"
BACKING_FILE = "/run/tmp/scsi-disk"


def add_lun(server, portal_group, initiator):
    """Make a portal group that offers one initiator the disk, as LUN 0."""
    lun = f"{portal_group}/lun/lun_0"
    access = f"{portal_group}/acls/{initiator}/lun_0"
    server.run(f"""
        [ -e /sys/module/target_core_file ] || modprobe target_core_file
        [ -e {TARGET} ] || mount -t configfs config /sys/kernel/config
        truncate -s 4M {BACKING_FILE}
        mkdir -p {BACKSTORE} {lun} {access}
        echo fd_dev_name={BACKING_FILE},fd_dev_size=4194304 \\
            >{BACKSTORE}/control
        echo 1 >{BACKSTORE}/enable
        ln -s {BACKSTORE} {lun}/disk
        ln -s {lun} {access}/disk
        echo 1 >{portal_group}/enable""")


def remove_lun(server, portal_group):
    """Remove the folders above it too: they keep its driver loaded."""
    server.run(f"""
        group={portal_group}
        rm $group/acls/*/lun_0/disk $group/lun/lun_0/disk {BACKING_FILE}
        rmdir $group/acls/*/lun_0 $group/acls/* $group/lun/lun_0 \\
            $group ${{group%/*}} ${{group%/*/*}} {BACKSTORE}""")


def wait_for_disk(client):
    """Return the name of the client's only SCSI disk."""
    # The node in /dev is there before it can be opened.
    return client.run("""
        [ -e /sys/module/sd_mod ] || modprobe sd_mod
        until [ -b /dev/sd? ] && head -c 0 /dev/sd? 2>/dev/null; do
            sleep 0.1
        done
        echo /dev/sd?""").strip()
