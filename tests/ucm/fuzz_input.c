// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Well-formed writes to the ucm device, and ways to spoil them. */
#include <err.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

#include "fuzz.h"

#define PAGE		4096
#define SERVICE		0x7100000000000000
#define SERVICES	4
#define MRA_DELAY	0x80

/* Far from all other memory, which a spoiled pointer so cannot reach */
#define BUFFERS		0x2a5a5a5a0000
#define READ_ONLY	(BUFFERS + 2 * PAGE)

static struct {
	struct ib_user_path_rec paths[2];
	uint8_t response[256], event_data[256], info[256], data[256];
} *buffers;

#define AT(buffer) ((uintptr_t)&buffers->buffer)

#define WITH_ID(name, body, out) \
	[CMD(name)] = { #name, sizeof(struct ib_ucm_##body), out, \
			offsetof(struct ib_ucm_##body, id) }
#define WITHOUT_ID(name, body, out) \
	[CMD(name)] = { #name, sizeof(struct ib_ucm_##body), out, -1 }

const struct command commands[COMMANDS] = {
	WITHOUT_ID(CREATE_ID, create_id, sizeof(struct ib_ucm_create_id_resp)),
	WITH_ID(DESTROY_ID, destroy_id, sizeof(struct ib_ucm_destroy_id_resp)),
	WITH_ID(ATTR_ID, attr_id, sizeof(struct ib_ucm_attr_id_resp)),
	WITH_ID(LISTEN, listen, 0),
	WITH_ID(NOTIFY, notify, 0),
	WITH_ID(SEND_REQ, req, 0),
	WITH_ID(SEND_REP, rep, 0),
	WITH_ID(SEND_RTU, private_data, 0),
	WITH_ID(SEND_DREQ, private_data, 0),
	WITH_ID(SEND_DREP, private_data, 0),
	WITH_ID(SEND_REJ, info, 0),
	WITH_ID(SEND_MRA, mra, 0),
	WITH_ID(SEND_LAP, lap, 0),
	WITH_ID(SEND_APR, info, 0),
	WITH_ID(SEND_SIDR_REQ, sidr_req, 0),
	WITH_ID(SEND_SIDR_REP, sidr_rep, 0),
	WITHOUT_ID(EVENT, event_get, sizeof(struct ib_ucm_event_resp)),
	WITH_ID(INIT_QP_ATTR, init_qp_attr, sizeof(struct ib_uverbs_qp_attr)),
	WITH_ID(LISTEN_MATCH, listen_match, 0),
	WITHOUT_ID(QUERY_EXTENSIONS, query_extensions,
		   sizeof(struct ib_ucm_query_extensions_resp)),
	WITHOUT_ID(TAKE_EVENT, event_get, sizeof(struct ib_ucm_take_event_resp)),
	WITHOUT_ID(WAIT_EVENT, flags, 0),
	WITHOUT_ID(SHUTDOWN, flags, 0),
	WITH_ID(SET_UID, set_uid, 0),
	WITH_ID(SET_BACKLOG, set_backlog, 0),
	WITH_ID(MIGRATE_ID, migrate_id, 0),
};

static void *map_page(uintptr_t address, int protection)
{
	void *page = mmap((void *)address, PAGE, protection,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (page == MAP_FAILED)
		err(1, "mmap");
	return page;
}

void map_buffers(void)
{
	buffers = map_page(BUFFERS, PROT_READ | PROT_WRITE);
	map_page(READ_ONLY, PROT_READ);
}

static __be64 some_service(void)
{
	return htobe64(SERVICE + random() % SERVICES);
}

/* Few enough for stale connections to happen */
static uint32_t some_qpn(void)
{
	return chance(3) ? ROOTS_QPN + random() % 2 : 2 + random() % 200;
}

/* From 8 to 256 ms, so that timers run out among the commands */
static uint8_t some_timeout(void)
{
	return 11 + random() % 6;
}

static uint8_t some_length(void)
{
	return chance(30) ? 0 : random() % (IB_CM_REJ_ARI_LENGTH + 1);
}

static uintptr_t some_path(int slot, const struct adapter *adapter)
{
	struct ib_user_path_rec *path = &buffers->paths[slot];
	int from = random() % adapter->address_count;
	/* On RoCE, which has no LIDs, the two must be of one family. */
	int to = adapter->addresses[from].lid ? random() % adapter->address_count : from;

	*path = (struct ib_user_path_rec) {
		.slid = htobe16(adapter->addresses[from].lid),
		.dlid = htobe16(adapter->addresses[to].lid),
		.hop_limit = chance(30),
		.reversible = 1,
		.mtu = IBV_MTU_1024,
		.pkey = 0xffff,
		.packet_life_time = 8,
	};
	memcpy(path->sgid, adapter->addresses[from].gid, sizeof(path->sgid));
	memcpy(path->dgid, adapter->addresses[to].gid, sizeof(path->dgid));
	return (uintptr_t)path;
}

static void make_req(struct ib_ucm_req *req, const struct adapter *adapter)
{
	static const uint32_t types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_XRC_SEND };

	req->qpn = some_qpn();
	req->qp_type = PICK(types);
	req->peer_to_peer = chance(15);
	req->sid = req->peer_to_peer ? htobe64(SERVICE - 1) : some_service();
	req->data = AT(data);
	req->len = some_length();
	req->primary_path = some_path(0, adapter);
	if (chance(20))
		req->alternate_path = some_path(1, adapter);
	req->remote_cm_response_timeout = some_timeout();
	req->local_cm_response_timeout = some_timeout();
	req->max_cm_retries = random() % 6;
}

static void make_listen(struct ib_ucm_listen_match *listen, bool match)
{
	listen->service_id = chance(5) ? IB_CM_ASSIGN_SERVICE_ID : some_service();
	if (chance(20))
		listen->service_mask = ~htobe64(random() % SERVICES);
	if (match)
		listen->data_mask[random() % IB_UCM_COMPARE_SIZE] = random();
}

static void make_body(struct input *in, const struct adapter *adapter)
{
	switch (in->hdr.cmd) {
	case CMD(CREATE_ID):
		in->create_id.response = AT(response);
		break;
	case CMD(INIT_QP_ATTR):
		in->init_qp_attr.qp_state = IBV_QPS_INIT + random() % 3;
		in->init_qp_attr.response = AT(response);
		break;
	case CMD(DESTROY_ID):
	case CMD(ATTR_ID):
	case CMD(QUERY_EXTENSIONS):
		in->query.response = AT(response);
		break;
	case CMD(LISTEN):
	case CMD(LISTEN_MATCH):
		make_listen(&in->listen_match, in->hdr.cmd == CMD(LISTEN_MATCH));
		break;
	case CMD(NOTIFY):
		in->notify.event = chance(50) ? IBV_EVENT_COMM_EST : IBV_EVENT_PATH_MIG;
		break;
	case CMD(SEND_REQ):
		make_req(&in->req, adapter);
		break;
	case CMD(SEND_REP):
		in->rep = (struct ib_ucm_rep) {
			.qpn = some_qpn(), .data = AT(data), .len = some_length(),
		};
		break;
	case CMD(SEND_RTU):
	case CMD(SEND_DREQ):
	case CMD(SEND_DREP):
		in->data = (struct ib_ucm_private_data) { .data = AT(data), .len = some_length() };
		break;
	case CMD(SEND_REJ):
	case CMD(SEND_APR):
		in->info = (struct ib_ucm_info) {
			.status = chance(50) ? 0 : random() % 36,
			.info = AT(info), .info_len = some_length(),
			.data = AT(data), .data_len = some_length(),
		};
		break;
	case CMD(SEND_MRA):
		in->mra = (struct ib_ucm_mra) {
			.timeout = some_timeout() | (chance(30) ? MRA_DELAY : 0),
			.data = AT(data), .len = some_length(),
		};
		break;
	case CMD(SEND_LAP):
		in->lap = (struct ib_ucm_lap) {
			.path = some_path(0, adapter), .data = AT(data), .len = some_length(),
		};
		break;
	case CMD(SEND_SIDR_REQ):
		in->sidr_req = (struct ib_ucm_sidr_req) {
			.timeout = 1 + random() % 100, .max_cm_retries = random() % 3,
			.sid = some_service(), .path = some_path(0, adapter),
			.data = AT(data), .len = some_length(),
		};
		break;
	case CMD(SEND_SIDR_REP):
		in->sidr_rep = (struct ib_ucm_sidr_rep) {
			.qpn = some_qpn(), .status = random() % 6,
			.info = AT(info), .info_len = some_length(),
			.data = AT(data), .data_len = some_length(),
		};
		break;
	case CMD(SET_BACKLOG):
		in->set_backlog.backlog = random() % 4;
		break;
	case CMD(EVENT):
	case CMD(TAKE_EVENT):
		in->get = (struct ib_ucm_event_get) {
			.response = AT(response), .data = AT(event_data), .info = AT(info),
			.data_len = UINT8_MAX, .info_len = UINT8_MAX,
		};
		break;
	}
}

void make_input(struct input *input, uint32_t cmd, uint32_t handle,
		const struct adapter *adapter)
{
	const struct command *command = &commands[cmd];

	memset(input, 0, sizeof(*input));
	input->hdr = (struct ib_ucm_cmd_hdr) { cmd, command->in, command->out };
	input->length = sizeof(input->hdr) + command->in;
	make_body(input, adapter);
	if (command->handle_offset >= 0)
		memcpy(input->bytes + command->handle_offset, &handle, sizeof(handle));
}

/* Overwrites one aligned number with an edge, or a pointer with a bad one. */
static void spoil_field(void *start, size_t size)
{
	static const uint64_t edges[] = {
		0, 1, 31, 32, 63, 64, 72, 73, 92, 93, 127, 128, 224, 225, 0xffff, 0xc000,
		0xffffff, 0x1000000, INT32_MAX, 1U << 31, UINT64_MAX,
	};
	static const uint64_t pointers[] = {
		0, 16, READ_ONLY, BUFFERS + PAGE - 4, BUFFERS + PAGE - 100, BUFFERS + PAGE,
		0x7ffffffffff0, 0xffff888000000000,
	};
	size_t width = 1 << random() % (size < sizeof(uint64_t) ? 3 : 4);
	uint64_t value = chance(60) ? PICK(edges) : (uint64_t)random() << 33 ^ random();

	if (width == sizeof(value) && chance(60))
		value = PICK(pointers);
	memcpy(start + random() % (size / width) * width, &value, width);
}

void spoil_input(struct input *input)
{
	size_t size = input->hdr.in;

	do {
		switch (random() % 16) {
		case 0:
			input->length = random() % offsetof(struct input, length);
			break;
		case 1:
			spoil_field(&input->hdr, sizeof(input->hdr));
			break;
		case 2:
			/* One command's bytes under another's name */
			input->hdr = (struct ib_ucm_cmd_hdr) {
				random() % (COMMANDS + 1), sizeof(input->bytes), UINT16_MAX
			};
			input->length = offsetof(struct input, length);
			break;
		case 3 ... 6:
			spoil_field(buffers->paths, sizeof(buffers->paths));
			break;
		case 7 ... 9:
			input->bytes[random() % size] ^= 1 << random() % 8;
			break;
		default:
			spoil_field(input->bytes, size);
		}
	} while (chance(40));
}
