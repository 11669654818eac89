// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Preloaded, this holds each rdma_connect() until the file "go" appears. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include <rdma/rdma_cma.h>

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	typeof(rdma_connect) *real = dlsym(RTLD_NEXT, __func__);
	static int calls;

	fprintf(stderr, "connect %d is held\n", ++calls);
	while (unlink("go"))
		usleep(10000);
	return real(id, param);
}
