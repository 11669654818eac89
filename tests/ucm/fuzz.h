/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* fuzz_input.c makes the writes, and fuzz.c judges what comes of them. */
#ifndef UCM_FUZZ_H
#define UCM_FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include <infiniband/cm.h>
#include <rdma/ib_user_cm.h>
#include <rdma/ib_user_verbs.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define PICK(array)		((array)[random() % ARRAY_SIZE(array)])
#define CMD(name)		IB_USER_CM_CMD_##name
#define COMMANDS		(CMD(MIGRATE_ID) + 1)
#define EVENTS			(IB_CM_SIDR_REP_RECEIVED + 1)
#define MAX_ADDRESSES		8
/* Among those that the users name, and in a connection of root's */
#define ROOTS_QPN		100

struct adapter {
	const char *name;
	int address_count;
	struct {
		uint8_t gid[16];
		uint16_t lid;
	} addresses[MAX_ADDRESSES];
};

struct input {
	struct ib_ucm_cmd_hdr hdr;
	union {
		struct ib_ucm_create_id create_id;
		struct ib_ucm_destroy_id destroy_id;
		struct ib_ucm_attr_id attr_id;
		struct ib_ucm_init_qp_attr init_qp_attr;
		struct ib_ucm_listen listen;
		struct ib_ucm_listen_match listen_match;
		struct ib_ucm_query_extensions query;
		struct ib_ucm_set_uid set_uid;
		struct ib_ucm_set_backlog set_backlog;
		struct ib_ucm_migrate_id migrate_id;
		struct ib_ucm_notify notify;
		struct ib_ucm_req req;
		struct ib_ucm_rep rep;
		struct ib_ucm_private_data data;
		struct ib_ucm_info info;
		struct ib_ucm_mra mra;
		struct ib_ucm_lap lap;
		struct ib_ucm_sidr_req sidr_req;
		struct ib_ucm_sidr_rep sidr_rep;
		struct ib_ucm_event_get get;
		uint8_t bytes[256];
	};
	size_t length;
};

struct command {
	const char *name;
	uint16_t in, out;
	int handle_offset;	/* or -1 */
};

extern const struct command commands[COMMANDS];

static inline bool chance(int percent)
{
	return random() % 100 < percent;
}

void map_buffers(void);
/* A well-formed command, whose paths lead from the adapter to itself */
void make_input(struct input *input, uint32_t cmd, uint32_t handle,
		const struct adapter *adapter);
void spoil_input(struct input *input);

#endif /* UCM_FUZZ_H */
