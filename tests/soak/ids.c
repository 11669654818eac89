// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A consumer that does anything that the API allows, and checks its events. */

#include <linux/delay.h>
#include <rdma/ib_cm_ext.h>

#include "soak.h"

#define SERVICES	2
/* In a token: its two ends were made apart, and so each has its own. */
#define PEER_TO_PEER	BIT_ULL(63)
#define EVENT_TYPES	(IB_CM_SIDR_REP_RECEIVED + 1)
#define REPEATABLE	(BIT(IB_CM_MRA_RECEIVED) | BIT(IB_CM_LAP_RECEIVED) | \
			 BIT(IB_CM_APR_RECEIVED) | BIT(IB_CM_LAP_ERROR))

/**
 * struct soak_end - an id's context; freed with it, so KASAN sees a late event
 * @id: The id.
 * @slot: Its place.
 * @host: The number of its host.
 * @token: Names the connection, in the private data of both its ends.
 * @requests: After a second one, an event may belong to either.
 * @handlers: Those running.
 * @seen: The events so far.
 */
struct soak_end {
	struct ib_cm_id *id;
	struct soak_slot *slot;
	unsigned int host;
	u64 token;
	atomic_t requests;
	atomic_t handlers;
	unsigned long seen;
};

static atomic_t events[EVENT_TYPES];
static atomic64_t tokens;

#define TOKEN(end) &(end)->token, sizeof((end)->token)

/* Nobody listens for those past SERVICES. */
static __be64 some_service(unsigned int choices)
{
	return cpu_to_be64(TEST_SERVICE + soak_below(choices));
}

/* From 32 ms to 1 s, so that timers race with everything else */
static u8 some_timeout(void)
{
	return 13 + soak_below(6);
}

/* Few enough for stale connections to be common */
static u32 some_qpn(void)
{
	return 2 + soak_below(16 * SOAK_SLOTS);
}

static struct sa_path_rec some_path(struct soak_end *end, unsigned int to)
{
	return soak_paths[end->host * FABRIC_PORTS + soak_below(FABRIC_PORTS)]
			 [to * FABRIC_PORTS + soak_below(FABRIC_PORTS)];
}

static void connect(struct soak_end *end)
{
	static const enum ib_qp_type types[] = { IB_QPT_RC, IB_QPT_UC, IB_QPT_XRC_INI };
	unsigned int to = soak_below(SOAK_HOSTS);
	struct sa_path_rec path = some_path(end, to), other = some_path(end, to);
	struct ib_cm_req_param req = {
		.primary_path = &path,
		.alternate_path = soak_chance(30) ? &other : NULL,
		.service_id = some_service(SERVICES + soak_chance(10)),
		.qp_num = some_qpn(),
		.qp_type = types[soak_below(ARRAY_SIZE(types))],
		.private_data = &end->token,
		.private_data_len = sizeof(end->token),
		.remote_cm_response_timeout = some_timeout(),
		.local_cm_response_timeout = some_timeout(),
		.max_cm_retries = soak_below(8),
	};

	if (soak_chance(10)) {
		path.pkey = cpu_to_be16(FABRIC_BLUE);
		other.pkey = path.pkey;
	}
	atomic_inc(&end->requests);
	if (!(end->token & PEER_TO_PEER)) {
		ib_send_cm_req(end->id, &req);
		return;
	}
	req.service_id = cpu_to_be64(TEST_SERVICE + 2 * SERVICES);
	ib_send_cm_req_peer_to_peer(end->id, &req);
}

static void resolve(struct soak_end *end)
{
	struct sa_path_rec path = some_path(end, soak_below(SOAK_HOSTS));

	atomic_inc(&end->requests);
	ib_send_cm_sidr_req(end->id, &(struct ib_cm_sidr_req_param){
		.path = &path,
		.service_id = some_service(SERVICES + 1),
		.timeout_ms = 20 + soak_below(200),
		.max_cm_retries = soak_below(4),
		.private_data = &end->token,
		.private_data_len = sizeof(end->token),
	});
}

static void listen(struct soak_end *end)
{
	if (soak_chance(80))
		ib_cm_listen(end->id, some_service(SERVICES));
	else
		ib_cm_listen_match(end->id, some_service(SERVICES), ~cpu_to_be64(1), NULL);
}

static void accept(struct soak_end *end)
{
	ib_send_cm_rep(end->id, &(struct ib_cm_rep_param){
		.qp_num = some_qpn(),
		.private_data = &end->token,
		.private_data_len = sizeof(end->token),
	});
}

static void answer_sidr(struct soak_end *end)
{
	ib_send_cm_sidr_rep(end->id, &(struct ib_cm_sidr_rep_param){
		.private_data = &end->token,
		.private_data_len = sizeof(end->token),
	});
}

static void propose_path(struct soak_end *end)
{
	struct sa_path_rec path = some_path(end, soak_below(SOAK_HOSTS));

	ib_send_cm_lap(end->id, &path, TOKEN(end));
}

/* The calls that a consumer may make with interrupts off */
static void make_atomic_call(struct soak_end *end)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT + soak_below(3) };
	struct ib_cm_id *id = end->id;
	int mask;

	switch (soak_below(12)) {
	case 0:
		accept(end);
		break;
	case 1:
		ib_send_cm_rtu(id, NULL, 0);
		break;
	case 2:
		ib_send_cm_mra(id, some_timeout() |
			       (soak_chance(50) ? IB_CM_MRA_FLAG_DELAY : 0), NULL, 0);
		break;
	case 3:
		ib_send_cm_rej(id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, TOKEN(end));
		break;
	case 4:
		ib_send_cm_dreq(id, TOKEN(end));
		break;
	case 5:
		ib_send_cm_drep(id, NULL, 0);
		break;
	case 6:
		ib_cm_notify(id, IB_EVENT_COMM_EST);
		break;
	case 7:
		ib_cm_notify(id, IB_EVENT_PATH_MIG);
		break;
	case 8:
		ib_send_cm_apr(id, IB_CM_APR_REJECT, NULL, 0, NULL, 0);
		break;
	case 9:
		answer_sidr(end);
		break;
	default:
		ib_cm_init_qp_attr(id, &attr, &mask);
	}
}

/* What a consumer would do next. Others may be changing the state meanwhile. */
static void go_on(struct soak_end *end)
{
	struct ib_cm_id *id = end->id;

	switch (READ_ONCE(id->state)) {
	case IB_CM_REQ_RCVD:
	case IB_CM_MRA_REQ_SENT:
		accept(end);
		break;
	case IB_CM_REP_RCVD:
	case IB_CM_MRA_REP_SENT:
		ib_send_cm_rtu(id, TOKEN(end));
		break;
	case IB_CM_ESTABLISHED:
		if (!ib_send_cm_apr(id, IB_CM_APR_SUCCESS, NULL, 0, TOKEN(end)))
			break;
		if (soak_chance(30))
			propose_path(end);
		else if (soak_chance(30))
			ib_send_cm_dreq(id, TOKEN(end));
		break;
	case IB_CM_DREQ_RCVD:
		ib_send_cm_drep(id, TOKEN(end));
		break;
	case IB_CM_SIDR_REQ_RCVD:
		answer_sidr(end);
		break;
	default:
		break;
	}
}

static void call(struct soak_end *end)
{
	unsigned long flags;

	if (soak_chance(70)) {
		go_on(end);
	} else if (soak_chance(15) && READ_ONCE(end->id->state) == IB_CM_IDLE) {
		(soak_chance(70) ? connect : resolve)(end);
	} else {
		local_irq_save(flags);
		make_atomic_call(end);
		local_irq_restore(flags);
	}
}

static void check_event(struct soak_end *end, const struct ib_cm_event *event)
{
	bool twice = __test_and_set_bit(event->event, &end->seen) &&
		     !(BIT(event->event) & REPEATABLE);
	const u64 *token = event->private_data;

	atomic_inc(&events[event->event]);
	if (atomic_read(&end->requests) > 1)
		return;
	WARN(twice, "soak: event %d came twice\n", event->event);

	if (token && *token && !((*token | end->token) & PEER_TO_PEER))
		WARN(*token != end->token, "soak: event %d of connection %llu reached %llu\n",
		     event->event, *token, end->token);
}

static struct soak_end *new_soak_end(struct soak_slot *slot, unsigned int host,
				     u64 token)
{
	struct soak_end *end = kzalloc(sizeof(*end), GFP_KERNEL | __GFP_NOFAIL);

	end->slot = slot;
	end->host = host;
	end->token = token;
	return end;
}

static struct soak_slot *some_slot(unsigned int host)
{
	return &soak_hosts[host].slots[soak_below(SOAK_SLOTS)];
}

/* Returns NULL if the backlog is full. */
static struct soak_end *adopt(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	const struct soak_end *listener = id->context;
	struct soak_end *end = NULL;

	for (int tries = 0; tries < 8 && !end; tries++) {
		struct soak_slot *slot = some_slot(listener->host);

		if (!down_write_trylock(&slot->lock))
			continue;
		if (!slot->end) {
			end = new_soak_end(slot, listener->host, *(u64 *)event->private_data);
			end->id = id;
			atomic_set(&end->requests, 1);
			id->context = end;
			slot->end = end;
		}
		up_write(&slot->lock);
	}
	return end;
}

/* Whoever takes an end out of its slot must destroy it. */
static bool claim_in_handler(struct soak_end *end)
{
	struct soak_slot *slot = end->slot;
	bool ours;

	if (!down_write_trylock(&slot->lock))
		return false;
	ours = slot->end == end;
	if (ours)
		slot->end = NULL;
	up_write(&slot->lock);
	return ours;
}

static int handler(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct soak_end *end = id->context;

	might_sleep();
	if (event->event == IB_CM_SIDR_REQ_RECEIVED ||
	    (event->event == IB_CM_REQ_RECEIVED && event->param.req_rcvd.listen_id))
		end = adopt(id, event);
	if (!end)
		return -ENOMEM;

	WARN(atomic_inc_return(&end->handlers) != 1, "soak: two handlers at once\n");
	check_event(end, event);
	if (soak_chance(5))
		msleep(soak_below(30));
	if (soak_chance(85))
		call(end);
	atomic_dec(&end->handlers);

	if (!soak_chance(4) || !claim_in_handler(end))
		return 0;
	kfree(end);
	return soak_chance(50) ? -ENOMEM : -ECONNREFUSED;
}

static void destroy_slot(struct soak_slot *slot)
{
	struct soak_end *end;

	scoped_guard(rwsem_write, &slot->lock)
		end = xchg(&slot->end, NULL);
	if (!end)
		return;
	ib_destroy_cm_id(end->id);
	WARN(atomic_read(&end->handlers), "soak: destroy overtook a handler\n");
	kfree(end);
}

static void fill_slot(struct soak_slot *slot, unsigned int host)
{
	struct soak_end *end;

	guard(rwsem_read)(&soak_hosts[host].plugged);
	guard(rwsem_write)(&slot->lock);
	if (slot->end || !soak_hosts[host].adapter)
		return;
	end = new_soak_end(slot, host, atomic64_inc_return(&tokens) |
				       (soak_chance(15) ? PEER_TO_PEER : 0));
	end->id = ib_create_cm_id(fabric_port(soak_hosts[host].adapter, 1)->device,
				  handler, end);
	if (WARN_ON(IS_ERR(end->id))) {
		kfree(end);
		return;
	}
	slot->end = end;
	if (soak_chance(30))
		listen(end);
	else
		(soak_chance(80) ? connect : resolve)(end);
}

/* The chance that an id is destroyed when a thread comes to it */
static u32 mortality(const struct soak_end *end)
{
	switch (READ_ONCE(end->id->state)) {
	case IB_CM_IDLE:
		return 70;
	case IB_CM_LISTEN:
		return 4;
	default:
		return 15;
	}
}

void soak_use_an_id(void)
{
	unsigned int host = soak_below(SOAK_HOSTS);
	struct soak_slot *slot = some_slot(host);
	bool empty, doomed = false;

	scoped_guard(rwsem_read, &slot->lock) {
		empty = !slot->end;
		doomed = !empty && soak_chance(mortality(slot->end));
		if (!empty && !doomed)
			call(slot->end);
	}
	if (doomed)
		destroy_slot(slot);
	else if (empty && soak_chance(40))
		fill_slot(slot, host);
}

static bool waits_for_a_timer(const struct ib_cm_id *id)
{
	return BIT(READ_ONCE(id->state)) &
	       (BIT(IB_CM_REQ_SENT) | BIT(IB_CM_MRA_REQ_RCVD) | BIT(IB_CM_REP_SENT) |
		BIT(IB_CM_MRA_REP_RCVD) | BIT(IB_CM_DREQ_SENT) | BIT(IB_CM_TIMEWAIT) |
		BIT(IB_CM_SIDR_REQ_SENT)) ||
	       BIT(READ_ONCE(id->lap_state)) &
	       (BIT(IB_CM_LAP_SENT) | BIT(IB_CM_MRA_LAP_RCVD));
}

#define for_each_slot(slot)							\
	for (int host = 0; host < SOAK_HOSTS; host++)				\
		for (struct soak_slot *slot = soak_hosts[host].slots;		\
		     slot < soak_hosts[host].slots + SOAK_SLOTS; slot++)

bool soak_ids_have_settled(void)
{
	for_each_slot(slot) {
		guard(rwsem_read)(&slot->lock);
		if (slot->end && waits_for_a_timer(slot->end->id))
			return false;
	}
	return true;
}

void soak_destroy_ids(void)
{
	/* Until the last listener has gone, it may fill a slot that we passed. */
	for (int pass = 0; pass < 2; pass++)
		for_each_slot(slot)
			destroy_slot(slot);
}

void soak_show_events(struct seq_file *file)
{
	for (int type = 0; type < EVENT_TYPES; type++)
		seq_printf(file, "event%d %d\n", type, atomic_read(&events[type]));
}
