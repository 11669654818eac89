#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=dash
#
# Mounts the host's root in a guest, and hands over to the agent.
set -e
/bin/busybox --install -s /bin
mkdir -p /dev /proc /host
mount -t devtmpfs dev /dev
mount -t proc proc /proc
for module in /modules/*; do
	[ ! -e "$module" ] || insmod "$module"
done

virtio=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o "$virtio,ro,cache=loose" host /host
# A guest of another architecture has programs of its own.
if programs=$(readlink /programs); then
	for folder in bin sbin lib; do
		mount -o bind "/host$programs/usr/$folder" "/host/usr/$folder"
	done
fi
mount -t proc proc /host/proc
mount -t sysfs sys /host/sys
mount -t debugfs debug /host/sys/kernel/debug
mount -t devtmpfs dev /host/dev
mount -t tmpfs run /host/run
mkdir /host/dev/shm /host/run/share /host/run/tmp
mount -t tmpfs shm /host/dev/shm
mount -t 9p -o "$virtio" share /host/run/share
ln -s /proc/self/fd /host/dev/fd
ln -s fd/0 /host/dev/stdin
ln -s "$(readlink /kernel)" /host/run/kernel
ip link set lo up
dmesg -n 8
# QEMU 7.2 can crash if one CPU runs while another maps the PCI devices.
for online in /host/sys/devices/system/cpu/cpu[1-9]/online; do
	[ ! -e "$online" ] || echo 1 >"$online"
done

export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/run/tmp TMPDIR=/run/tmp
export MODPROBE_OPTIONS="-d /run/kernel -C /dev/null"
# shellcheck disable=SC3045 # BusyBox has it
ulimit -l unlimited

until port=$(ls /dev/vport*p1 2>/dev/null); do
	sleep 0.1
done
exec /agent "$port" </dev/null
