# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=sh disable=SC2034
#
# What the script "kernels" needs to know of a system with RPM and dracut.

HEADERS=kernel-devel
RETRY="/usr/libexec/ib-cm/kernels serve"

# A new kernel has none yet, and gets it from a later hook.
rebuild_initramfs() {
	[ ! -e "/boot/initramfs-$1.img" ] || dracut --force "/boot/initramfs-$1.img" "$1" ||
		say "The initramfs of Linux $1 still holds the CM that it had. Run dracut again."
}
