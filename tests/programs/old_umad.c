// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Preloaded, this makes the kernel's umad look like one without P_Key indexes. */
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rdma/ib_user_mad.h>

int ioctl(int fd, unsigned long request, void *argument)
{
	if (request != IB_USER_MAD_ENABLE_PKEY)
		return syscall(SYS_ioctl, fd, request, argument);
	errno = ENOTTY;
	return -1;
}
