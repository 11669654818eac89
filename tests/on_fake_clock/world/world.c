// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The words that timelines are written in. */
#include "timeline.h"

struct end client, listener, third, servers[SERVERS];
struct ib_cm_req_param req_param;
struct ib_cm_rep_param rep_param;
struct ib_cm_sidr_req_param sidr_req_param;
struct ib_cm_sidr_rep_param sidr_rep_param;
struct sa_path_rec primary_path, alternate_path;
struct sim_packet packet;
struct seen seen;

static struct cm_params default_params;

static struct end *adopt(struct end *parent, struct ib_cm_id *id)
{
	struct end *child;

	for (child = parent->children; child < servers + SERVERS; child++) {
		if (!child->id) {
			child->id = id;
			id->context = child;
			return child;
		}
	}
	return NULL;
}

int record_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	const struct ib_cm_req_event_param *req = &event->param.req_rcvd;
	struct end *end = id->context ?: &listener;
	struct seen *entry;
	int verdict;

	might_sleep();
	if (end->children) {
		end = adopt(end, id);
		if (!end)
			return -ENOMEM;
	}
	if (end->id != id)
		kunit_fail_current_test("event %d after destroy", event->event);

	entry = &end->events[end->delivered++ % ARRAY_SIZE(end->events)];
	*entry = (struct seen){ .event = *event, .time = cm_now() };
	if (event->private_data)
		memcpy(entry->data, event->private_data, sizeof(entry->data));
	if (event->event == IB_CM_REQ_RECEIVED) {
		entry->paths[0] = *req->primary_path;
		if (req->alternate_path)
			entry->paths[1] = *req->alternate_path;
	} else if (event->event == IB_CM_LAP_RECEIVED) {
		entry->paths[0] = *event->param.lap_rcvd.alternate_path;
	}

	verdict = end->verdict;
	end->verdict = 0;
	if (verdict)
		end->id = NULL;
	return verdict;
}

void create(struct end *end, int host)
{
	struct ib_cm_id *id = ib_create_cm_id(sim.hosts[host], record_event, end);

	TRUE(!IS_ERR(id));
	*end = (struct end){ .id = id };
}

void destroy(struct end *end)
{
	if (end->id)
		ib_destroy_cm_id(end->id);
	end->id = NULL;
}

struct sa_path_rec make_path(int from, int to, int port)
{
	struct sa_path_rec path = {
		.rec_type = sim.roce ? SA_PATH_REC_TYPE_ROCE_V1 : SA_PATH_REC_TYPE_IB,
		.sgid = sim_gid(from, port),
		.dgid = sim_gid(to, port),
		.hop_limit = sim.roce,
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.mtu = IB_MTU_2048,
		.packet_life_time = 16,
	};

	sa_path_set_slid(&path, SIM_LID(from, port));
	sa_path_set_dlid(&path, SIM_LID(to, port));
	return path;
}

void deliver(const struct sim_packet *what)
{
	sim_receive(what);
	sim_settle();
}

void deliver_all(void)
{
	while (next_packet())
		deliver(&packet);
}

int next_packet(void)
{
	return sim_take(&packet) ? cm_msg_type(&packet.msg) : CM_MSG_NONE;
}

int await_packet(u32 limit_ms)
{
	u32 end = cm_now() + limit_ms;
	int type;

	while (!(type = next_packet()) && sim_pass_to_timer(end - cm_now()))
		;
	return type;
}

int next_event(struct end *end)
{
	sim_settle();
	if (end->read == end->delivered)
		return NO_EVENT;
	seen = end->events[end->read++ % ARRAY_SIZE(end->events)];
	return seen.event.event;
}

int await_event(struct end *end, u32 limit_ms)
{
	u32 last = cm_now() + limit_ms;
	int type;

	while ((type = next_event(end)) == NO_EVENT && sim_pass_to_timer(last - cm_now()))
		;
	return type;
}

struct cm_port *first_port(int host)
{
	struct cm_device *dev = cm_device_find(sim.hosts[host]);

	cm_device_put(dev);
	return cm_device_port(dev, 1);
}

unsigned long count_refusals(int host, enum cm_reason reason)
{
	return cm_count_reason(first_port(host), reason);
}

unsigned long count_messages(int host, enum cm_counter_group group,
			     enum cm_msg_type type)
{
	return cm_count_messages(first_port(host), group, type);
}

static void set_parameters(void)
{
	primary_path = make_path(CLIENT_HOST, SERVER_HOST, 1);
	alternate_path = make_path(CLIENT_HOST, SERVER_HOST, 2);
	req_param = (struct ib_cm_req_param){
		.primary_path = &primary_path, .service_id = SERVICE,
		.qp_type = IB_QPT_RC, .qp_num = CLIENT_QPN, .starting_psn = CLIENT_PSN,
		.responder_resources = 4, .initiator_depth = 8,
		.remote_cm_response_timeout = 20, .local_cm_response_timeout = 20,
		.retry_count = 6, .rnr_retry_count = 5, .max_cm_retries = RETRIES,
	};
	rep_param = (struct ib_cm_rep_param){
		.qp_num = SERVER_QPN, .starting_psn = SERVER_PSN,
		.responder_resources = 7, .initiator_depth = 3, .rnr_retry_count = 2,
	};
	sidr_req_param = (struct ib_cm_sidr_req_param){
		.path = &primary_path, .service_id = SERVICE,
		.timeout_ms = 1000, .max_cm_retries = 3,
	};
	sidr_rep_param = (struct ib_cm_sidr_rep_param){
		.qp_num = SERVER_QPN, .qkey = 0x1234567,
	};
}

void clear_stage(void)
{
	int i;

	destroy(&listener);
	destroy(&client);
	destroy(&third);
	for (i = 0; i < SERVERS; i++)
		destroy(&servers[i]);
	for (i = 0; i < SIM_HOSTS; i++)
		sim_remove_host(i);
	while (sim_take(&packet))
		;
}

static void expect_nothing_left(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, sim.send_buffers, 0);
	KUNIT_EXPECT_EQ(test, sim.recv_buffers, 0);
	KUNIT_EXPECT_EQ(test, sim.handles, 0);
	KUNIT_EXPECT_EQ(test, sim.gid_refs, 0);
}

static void set_stage(bool roce)
{
	int host;

	sim = (struct sim){ .roce = roce };
	memset(servers, 0, sizeof(servers));
	for (host = 0; host < SIM_HOSTS; host++)
		sim_add_host(host);
	set_parameters();
	create(&client, CLIENT_HOST);
	create(&third, THIRD_HOST);
	create(&listener, SERVER_HOST);
	listener.children = servers;
	OK(ib_cm_listen(listener.id, SERVICE));
}

void reset_stage_on(bool roce)
{
	clear_stage();
	expect_nothing_left(kunit_get_current_test());
	set_stage(roce);
}

int timeline_begin(struct kunit *test)
{
	default_params = cm_params;
	set_stage(false);
	return 0;
}

void timeline_end(struct kunit *test)
{
	clear_stage();
	cm_params = default_params;
	expect_nothing_left(test);
	/* Once nothing is remembered, no timer is left either. */
	sim_pass(FOREVER_MS);
	KUNIT_EXPECT_FALSE(test, sim_pass_to_timer(S32_MAX));
}

/* One step further along the way to each state */
static struct end *step_to(enum cm_state state)
{
	switch (state) {
	case CM_IDLE:
		return &client;
	case CM_LISTEN:
		return &listener;
	case CM_REQ_SENT:
		OK(ib_send_cm_req(client.id, &req_param));
		return &client;
	case CM_REQ_RCVD:
	case CM_SIDR_REQ_RCVD:
	case CM_MRA_REP_RCVD:
	case CM_LAP_RCVD:
	case CM_DREQ_RCVD:
		deliver_all();
		return &server;
	case CM_MRA_REQ_RCVD:
	case CM_REP_RCVD:
	case CM_MRA_LAP_RCVD:
	case CM_LAP_IDLE:
		if (state == CM_LAP_IDLE)
			OK(ib_send_cm_apr(server.id, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0));
		deliver_all();
		return &client;
	case CM_MRA_REQ_SENT:
	case CM_MRA_LAP_SENT:
		OK(ib_send_cm_mra(server.id, MRA_CODE, NULL, 0));
		return &server;
	case CM_REP_SENT:
		OK(ib_send_cm_rep(server.id, &rep_param));
		return &server;
	case CM_MRA_REP_SENT:
		OK(ib_send_cm_mra(client.id, MRA_CODE, NULL, 0));
		return &client;
	case CM_ESTABLISHED:
		OK(ib_send_cm_rtu(client.id, NULL, 0));
		deliver_all();
		return &client;
	case CM_LAP_SENT:
		OK(ib_send_cm_lap(client.id, &alternate_path, NULL, 0));
		return &client;
	case CM_DREQ_SENT:
		OK(ib_send_cm_dreq(client.id, NULL, 0));
		return &client;
	case CM_TIMEWAIT:
		OK(ib_send_cm_drep(server.id, NULL, 0));
		return &server;
	default:
		OK(ib_send_cm_sidr_req(client.id, &sidr_req_param));
		return &client;
	}
}

/*
 * Runs a plain exchange until the client or the server is in @state, and returns
 * that end. Events so far count as read; a packet just sent is still on the wire.
 */
struct end *reach(enum cm_state state)
{
	static const enum cm_state before[CM_STATE_COUNT] = {
		[CM_REQ_RCVD] = CM_REQ_SENT,	[CM_MRA_REQ_SENT] = CM_REQ_RCVD,
		[CM_REP_SENT] = CM_REQ_RCVD,	[CM_MRA_REQ_RCVD] = CM_MRA_REQ_SENT,
		[CM_REP_RCVD] = CM_REP_SENT,	[CM_MRA_REP_SENT] = CM_REP_RCVD,
		[CM_ESTABLISHED] = CM_REP_RCVD,	[CM_MRA_REP_RCVD] = CM_MRA_REP_SENT,
		[CM_LAP_SENT] = CM_ESTABLISHED,	[CM_LAP_RCVD] = CM_LAP_SENT,
		[CM_LAP_IDLE] = CM_LAP_RCVD,	[CM_MRA_LAP_SENT] = CM_LAP_RCVD,
		[CM_DREQ_SENT] = CM_ESTABLISHED, [CM_MRA_LAP_RCVD] = CM_MRA_LAP_SENT,
		[CM_DREQ_RCVD] = CM_DREQ_SENT,	[CM_TIMEWAIT] = CM_DREQ_RCVD,
		[CM_SIDR_REQ_RCVD] = CM_SIDR_REQ_SENT,
	};
	struct end *end;

	if (before[state])
		reach(before[state]);
	end = step_to(state);
	sim_settle();
	EQ(state_of(end), state);
	client.read = client.delivered;
	server.read = server.delivered;
	return end;
}

/* A KUnit parameter for each state that a consumer's id can be in */
const void *every_live_state(const void *previous, char *description)
{
	unsigned long state = (unsigned long)previous + 1;

	if (cm_state_in(state, CM_OWNERLESS))
		return NULL;
	strscpy(description, cm_state_names[state], KUNIT_PARAM_DESC_SIZE);
	return (void *)state;
}
