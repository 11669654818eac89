// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <arpa/inet.h>
#include <poll.h>
#include <stdatomic.h>

#include "raw.h"

uint8_t pattern[255];
struct ib_user_path_rec loopback;

int command(int fd, uint32_t number, const void *body, size_t in, size_t out)
{
	struct {
		struct ib_ucm_cmd_hdr hdr;
		uint8_t body[256];
	} message = { .hdr = { number, in, out } };
	ssize_t size = sizeof(message.hdr) + in, written;

	memcpy(message.body, body, in);
	written = write(fd, &message, size);
	if (written < 0)
		return errno;
	expect_eq(written, size);
	return 0;
}

int open_ucm(void)
{
	int fd = open("/dev/infiniband/ucm0", O_RDWR | O_CLOEXEC);

	expect_true(fd >= 0);
	if (!pattern[0]) {
		for (size_t i = 0; i < sizeof(pattern); i++)
			pattern[i] = i + 1;
		loopback = path_between(own_address, own_address);
	}
	return fd;
}

__be64 fresh_service_id(void)
{
	static atomic_uint serial;

	return htobe64(0x7000000000000000 | (uint64_t)getpid() << 32 |
		       serial++ << 8);
}

uint32_t fresh_qpn(void)
{
	static atomic_uint serial;

	return (getpid() << 14 | (++serial & 0x3fff)) & 0xffffff;
}

__be64 own_guid(void)
{
	char *text = read_file("/sys/class/infiniband/rxe0/node_guid");
	uint64_t guid = 0;

	for (int group = 0; group < 4; group++)
		guid = guid << 16 | strtoul(text + 5 * group, NULL, 16);
	return htobe64(guid);
}

static void parse_gid(uint8_t *gid, const char *text)
{
	gid[10] = 0xff;
	gid[11] = 0xff;
	expect_true(inet_pton(AF_INET, text, gid + 12) || inet_pton(AF_INET6, text, gid));
}

/* With the junk that paths from librdmacm carry. */
struct ib_user_path_rec path_between(const char *source, const char *destination)
{
	struct ib_user_path_rec path = {
		.dlid = 0x1234,
		.slid = 0x5678,
		.raw_traffic = 0x9abcdef1,
		.reversible = 0x01000000,
		.mtu = IBV_MTU_1024,
		.pkey = 0xffff,
		.packet_life_time = 10,
	};

	parse_gid(path.sgid, source);
	parse_gid(path.dgid, destination);
	return path;
}

int gid_index_of(const uint8_t *gid)
{
	uint8_t entry[16];
	char path[64];

	for (int index = 0; index < 16; index++) {
		snprintf(path, sizeof(path),
			 "/sys/class/infiniband/rxe0/ports/1/gids/%d", index);
		if (inet_pton(AF_INET6, strtok(read_file(path), "\n"), entry) &&
		    !memcmp(entry, gid, sizeof(entry)))
			return index;
	}
	return -1;
}

int try_create_id(int fd, uint64_t uid, struct id *id)
{
	struct ib_ucm_create_id cmd = { uid, ADDRESS(&id->handle) };

	id->fd = fd;
	return COMMAND(fd, CREATE_ID, cmd);
}

struct id create_id(int fd, uint64_t uid)
{
	struct id id;

	must(try_create_id(fd, uid, &id));
	return id;
}

int try_destroy_id(struct id id, uint32_t *events_reported)
{
	struct ib_ucm_destroy_id cmd = { ADDRESS(events_reported), id.handle };

	return COMMAND(id.fd, DESTROY_ID, cmd);
}

uint32_t destroy_id(struct id id)
{
	uint32_t events_reported;

	must(try_destroy_id(id, &events_reported));
	return events_reported;
}

int try_attr_id(struct id id, struct ib_ucm_attr_id_resp *attr)
{
	struct ib_ucm_attr_id cmd = { ADDRESS(attr), id.handle };

	return COMMAND(id.fd, ATTR_ID, cmd);
}

struct ib_ucm_attr_id_resp attr_id(struct id id)
{
	struct ib_ucm_attr_id_resp attr;

	must(try_attr_id(id, &attr));
	return attr;
}

int init_qp_attr(struct id id, uint32_t state, struct ib_uverbs_qp_attr *attr)
{
	struct ib_ucm_init_qp_attr cmd = { ADDRESS(attr), id.handle, state };

	memset(attr, POISON, sizeof(*attr));
	return COMMAND(id.fd, INIT_QP_ATTR, cmd);
}

int notify(struct id id, uint32_t event)
{
	struct ib_ucm_notify cmd = { id.handle, event };

	return COMMAND(id.fd, NOTIFY, cmd);
}

int listen_on(struct id id, __be64 service_id, __be64 mask)
{
	struct ib_ucm_listen cmd = { service_id, mask, id.handle };

	return COMMAND(id.fd, LISTEN, cmd);
}

int listen_for_byte(struct id id, __be64 service_id, int offset, uint8_t value,
		    uint8_t mask)
{
	struct ib_ucm_listen_match cmd = { .service_id = service_id, .id = id.handle };

	cmd.data[offset] = value;
	cmd.data_mask[offset] = mask;
	return COMMAND(id.fd, LISTEN_MATCH, cmd);
}

struct ib_ucm_req req_for(struct id id, __be64 service_id)
{
	return (struct ib_ucm_req) {
		.id = id.handle,
		.qpn = fresh_qpn(),
		.qp_type = IBV_QPT_RC,
		.psn = 0x111111,
		.sid = service_id,
		.data = ADDRESS(pattern),
		.len = IB_CM_REQ_PRIVATE_DATA_SIZE,
		.primary_path = ADDRESS(&loopback),
		.responder_resources = 3,
		.initiator_depth = 4,
		.remote_cm_response_timeout = 21,
		.local_cm_response_timeout = 22,
		.flow_control = 1,
		.retry_count = 5,
		.rnr_retry_count = 6,
		.max_cm_retries = 15,
		.srq = 1,
	};
}

struct ib_ucm_rep rep_for(struct id id)
{
	return (struct ib_ucm_rep) {
		.uid = SERVER_UID,
		.id = id.handle,
		.qpn = fresh_qpn(),
		.psn = 0x222222,
		.data = ADDRESS(pattern),
		.len = IB_CM_REP_PRIVATE_DATA_SIZE,
		.responder_resources = 2,
		.initiator_depth = 1,
		.target_ack_delay = 255,
		.failover_accepted = 1,
		.flow_control = 1,
		.rnr_retry_count = 4,
		.srq = 1,
	};
}

struct ib_ucm_sidr_req sidr_req_for(struct id id, __be64 service_id)
{
	return (struct ib_ucm_sidr_req) {
		.id = id.handle,
		.timeout = 8000,
		.sid = service_id,
		.data = ADDRESS(pattern),
		.len = IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE,
		.path = ADDRESS(&loopback),
		.max_cm_retries = 15,
	};
}

int send_req(struct id id, __be64 service_id)
{
	struct ib_ucm_req cmd = req_for(id, service_id);

	return COMMAND(id.fd, SEND_REQ, cmd);
}

int send_rep(struct id id)
{
	struct ib_ucm_rep cmd = rep_for(id);

	return COMMAND(id.fd, SEND_REP, cmd);
}

int send_sidr_req(struct id id, __be64 service_id)
{
	struct ib_ucm_sidr_req cmd = sidr_req_for(id, service_id);

	return COMMAND(id.fd, SEND_SIDR_REQ, cmd);
}

int send_data(struct id id, uint32_t number, uint8_t len)
{
	struct ib_ucm_private_data cmd = { ADDRESS(pattern), id.handle, len };

	return command(id.fd, number, &cmd, sizeof(cmd), 0);
}

int send_rej(struct id id, uint32_t reason, uint8_t info_len, uint8_t len)
{
	struct ib_ucm_info cmd = {
		id.handle, reason, ADDRESS(pattern), ADDRESS(pattern), info_len, len
	};

	return COMMAND(id.fd, SEND_REJ, cmd);
}

int send_mra(struct id id, uint8_t timeout, uint8_t len)
{
	struct ib_ucm_mra cmd = { ADDRESS(pattern), id.handle, len, timeout };

	return COMMAND(id.fd, SEND_MRA, cmd);
}

int get_event(int fd, struct event *event)
{
	struct ib_ucm_event_get cmd = {
		ADDRESS(&event->resp), ADDRESS(event->data), ADDRESS(event->info),
		sizeof(event->data), sizeof(event->info)
	};

	memset(event, POISON, sizeof(*event));
	return COMMAND(fd, EVENT, cmd);
}

struct event expect_event(int fd, enum ib_cm_event_type type)
{
	struct event event;

	must(get_event(fd, &event));
	expect_eq(event.resp.event, type);
	return event;
}

struct id expect_request(int fd, enum ib_cm_event_type type)
{
	return (struct id) { fd, expect_event(fd, type).resp.id };
}

void expect_rej(struct id id, enum ib_cm_rej_reason reason)
{
	struct event event = expect_event(id.fd, IB_CM_REJ_RECEIVED);

	expect_eq(event.resp.id, id.handle);
	expect_eq(event.resp.u.rej_resp.reason, reason);
}

void expect_sidr_status(struct id id, enum ib_cm_sidr_status status)
{
	struct event event = expect_event(id.fd, IB_CM_SIDR_REP_RECEIVED);

	expect_eq(event.resp.id, id.handle);
	expect_eq(event.resp.u.sidr_rep_resp.status, status);
}

bool has_event(int fd)
{
	struct pollfd poller = { fd, POLLIN };

	return poll(&poller, 1, 0);
}

struct pair listening(__be64 service_id)
{
	struct pair pair = {
		.listener = create_id(open_ucm(), LISTENER_UID),
		.client = create_id(open_ucm(), CLIENT_UID),
	};

	must(listen_on(pair.listener, service_id, 0));
	return pair;
}

struct pair requested(void)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);

	must(send_req(pair.client, service_id));
	pair.server = expect_request(pair.listener.fd, IB_CM_REQ_RECEIVED);
	return pair;
}

struct pair replied(void)
{
	struct pair pair = requested();

	must(send_rep(pair.server));
	expect_event(pair.client.fd, IB_CM_REP_RECEIVED);
	return pair;
}

struct pair established(void)
{
	struct pair pair = replied();

	must(send_data(pair.client, IB_USER_CM_CMD_SEND_RTU, 0));
	expect_event(pair.server.fd, IB_CM_RTU_RECEIVED);
	return pair;
}

void drain_wire(void)
{
	struct id id = create_id(open_ucm(), CLIENT_UID);

	must(send_req(id, fresh_service_id()));
	expect_rej(id, IB_CM_REJ_INVALID_SERVICE_ID);
	close(id.fd);
}

/* Handles are given out lowest first, so new ones skip those in use. */
void expect_ids_left(uint32_t count)
{
	const uint32_t range = 256;
	uint32_t created = 0;
	int fd = open_ucm();

	while (create_id(fd, 0).handle < range)
		created++;
	expect_eq(range - created, count);
	close(fd);
}
