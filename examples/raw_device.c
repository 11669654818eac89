// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Uses a ucm node without the library: makes an id and prints its wire ID. */

#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include <rdma/ib_user_cm.h>

static uint32_t create_id(int fd)
{
	struct ib_ucm_create_id_resp resp;
	struct {
		struct ib_ucm_cmd_hdr hdr;
		struct ib_ucm_create_id body;
	} cmd = {
		{ IB_USER_CM_CMD_CREATE_ID, sizeof(cmd.body), sizeof(resp) },
		{ .uid = 1, .response = (uintptr_t)&resp },
	};

	if (write(fd, &cmd, sizeof(cmd)) != sizeof(cmd))
		err(1, "CREATE_ID");
	return resp.id;
}

static uint32_t local_id_of(int fd, uint32_t id)
{
	struct ib_ucm_attr_id_resp resp;
	struct {
		struct ib_ucm_cmd_hdr hdr;
		struct ib_ucm_attr_id body;
	} cmd = {
		{ IB_USER_CM_CMD_ATTR_ID, sizeof(cmd.body), sizeof(resp) },
		{ .response = (uintptr_t)&resp, .id = id },
	};

	if (write(fd, &cmd, sizeof(cmd)) != sizeof(cmd))
		err(1, "ATTR_ID");
	return be32toh(resp.local_id);
}

int main(int argc, char **argv)
{
	int fd;

	if (argc != 2)
		errx(2, "usage: /dev/infiniband/ucmN");

	fd = open(argv[1], O_RDWR);
	if (fd < 0)
		err(1, "%s", argv[1]);
	printf("communication ID 0x%08x\n", local_id_of(fd, create_id(fd)));
	return close(fd);
}
