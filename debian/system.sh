# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=sh disable=SC2034
#
# What the script "kernels" needs to know of a system with dpkg.

HEADERS=linux-headers
RETRY="dpkg-reconfigure ib-cm-dkms"

# The trigger serves initramfs-tools and dracut, once for a whole run of dpkg.
rebuild_initramfs() {
	dpkg-trigger --no-await update-initramfs
	[ ! -e "/boot/initrd.img-$1" ] || [ "$1" = "$(releases | sort -V | tail -n 1)" ] ||
		say "Only the newest initramfs is rebuilt; run: update-initramfs -u -k $1"
}
