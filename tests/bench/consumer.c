// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Both ends of connections that have no QPs, with rdma_cm's timers. */
#include <linux/delay.h>

#include "bench.h"

#define FIRST_SERVICE_ID	0x1000000000000000ULL
#define FIRST_ACTIVE_QPN	0x000100
#define FIRST_PASSIVE_QPN	0x800100
#define RESPONSE_TIMEOUT	20
#define MAX_RETRIES		15

/**
 * struct end - an id of ours
 * @id: NULL once a handler has given it up
 * @finished_id: the same id, while it waits to be destroyed
 * @node: in the list of those
 */
struct end {
	struct ib_cm_id *id, *finished_id;
	struct llist_node node;
};

static struct end *active, *passive, *listeners;
static LLIST_HEAD(finished);

static void destroy_finished(struct work_struct *work)
{
	struct end *end;

	llist_for_each_entry(end, llist_reverse_order(llist_del_all(&finished)), node) {
		ib_destroy_cm_id(end->finished_id);
		cond_resched();
	}
}

static DECLARE_WORK(destroyer, destroy_finished);

/* As real consumers do, leave the destroying to a thread of our own. */
static bool finish(struct end *end)
{
	if (!end->id)
		return false;
	end->finished_id = end->id;
	WRITE_ONCE(end->id, NULL);
	llist_add(&end->node, &finished);
	queue_work(system_unbound_wq, &destroyer);
	return true;
}

void consumer_flush(void)
{
	flush_work(&destroyer);
}

static int accept(unsigned int index)
{
	struct ib_cm_rep_param rep = { .qp_num = FIRST_PASSIVE_QPN + index };

	return ib_send_cm_rep(passive[index].id, &rep);
}

static int take_request(struct ib_cm_id *id, unsigned int index)
{
	if (index >= connections || passive[index].id || passive[index].finished_id)
		return -EINVAL;
	id->context = &passive[index];
	passive[index].id = id;
	if (handler_ms)
		usleep_range(handler_ms * USEC_PER_MSEC, handler_ms * USEC_PER_MSEC);
	if (blocked_ms && !index)
		msleep(blocked_ms);
	if (hold)
		bench_done(true);
	else if (accept(index))
		finish(&passive[index]);
	return 0;
}

static int passive_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		return take_request(id, event->param.req_rcvd.remote_qpn - FIRST_ACTIVE_QPN);
	case IB_CM_RTU_RECEIVED:
		if (!remote)
			bench_done(true);
		return 0;
	case IB_CM_DREQ_RECEIVED:
		ib_send_cm_drep(id, NULL, 0);
		fallthrough;
	default:
		finish(id->context);
		return 0;
	}
}

static int active_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	u64 *latency = &bench_latencies[(struct end *)id->context - active];
	int ret;

	if (event->event == IB_CM_REP_RECEIVED) {
		*latency = ktime_get_ns() - *latency;
		ret = ib_send_cm_rtu(id, NULL, 0);
		if (ret || remote)
			bench_done(!ret);
	} else if (finish(id->context)) {
		bench_done(event->event == IB_CM_DREP_RECEIVED);
	}
	return 0;
}

int consumer_connect(unsigned int index)
{
	struct sa_path_rec path = bench_path;
	u8 header[36] = {};
	struct ib_cm_req_param req = {
		.primary_path = &path, .ppath_sgid_attr = bench_sgid,
		.service_id = cpu_to_be64(FIRST_SERVICE_ID + index % listens),
		.qp_type = IB_QPT_RC, .qp_num = FIRST_ACTIVE_QPN + index,
		.private_data = header, .private_data_len = sizeof(header),
		.remote_cm_response_timeout = RESPONSE_TIMEOUT,
		.local_cm_response_timeout = RESPONSE_TIMEOUT,
		.max_cm_retries = MAX_RETRIES,
	};
	struct ib_cm_id *id = ib_create_cm_id(bench_device, active_event, &active[index]);

	if (IS_ERR(id))
		return PTR_ERR(id);
	active[index].id = id;
	path.flow_label = cpu_to_be32(rdma_calc_flow_label(req.qp_num, FIRST_PASSIVE_QPN));
	bench_latencies[index] = ktime_get_ns();
	return ib_send_cm_req(id, &req);
}

/* The newest first */
int consumer_answer(unsigned int index)
{
	index = connections - 1 - index;
	return passive[index].id ? accept(index) : -ENOTCONN;
}

int consumer_disconnect(unsigned int index)
{
	return active[index].id ? ib_send_cm_dreq(active[index].id, NULL, 0) : -ENOTCONN;
}

int consumer_listen(void)
{
	struct ib_cm_id *id;
	unsigned int i;
	int ret = 0;

	for (i = 0; i < listens && !ret; i++) {
		id = ib_create_cm_id(bench_device, passive_event, NULL);
		if (IS_ERR(id))
			return PTR_ERR(id);
		listeners[i].id = id;
		ret = ib_cm_listen(id, cpu_to_be64(FIRST_SERVICE_ID + i));
		cond_resched();
	}
	return ret;
}

int consumer_start(void)
{
	active = kvcalloc(2 * connections + listens, sizeof(*active), GFP_KERNEL);
	if (!active)
		return -ENOMEM;
	passive = active + connections;
	listeners = passive + connections;
	return 0;
}

/* No message may be on its way. */
void consumer_stop(void)
{
	unsigned int i;

	consumer_flush();
	for (i = 0; active && i < 2 * connections + listens; i++) {
		if (active[i].id)
			ib_destroy_cm_id(active[i].id);
		cond_resched();
	}
	kvfree(active);
}
