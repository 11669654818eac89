// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A consumer that records its events and leaves every decision to the test. */

#include <rdma/ib_cache.h>

#include "kit.h"

#define FIRST_QPN 0x100
#define JUNK 0x5a

static LIST_HEAD(ends);
static unsigned int ends_made;

static const u8 data_sizes[] = {
	[IB_CM_REQ_RECEIVED] = IB_CM_REQ_PRIVATE_DATA_SIZE,
	[IB_CM_REP_RECEIVED] = IB_CM_REP_PRIVATE_DATA_SIZE,
	[IB_CM_RTU_RECEIVED] = IB_CM_RTU_PRIVATE_DATA_SIZE,
	[IB_CM_DREQ_RECEIVED] = IB_CM_DREQ_PRIVATE_DATA_SIZE,
	[IB_CM_DREP_RECEIVED] = IB_CM_DREP_PRIVATE_DATA_SIZE,
	[IB_CM_MRA_RECEIVED] = IB_CM_MRA_PRIVATE_DATA_SIZE,
	[IB_CM_REJ_RECEIVED] = IB_CM_REJ_PRIVATE_DATA_SIZE,
	[IB_CM_LAP_RECEIVED] = IB_CM_LAP_PRIVATE_DATA_SIZE,
	[IB_CM_APR_RECEIVED] = IB_CM_APR_PRIVATE_DATA_SIZE,
	[IB_CM_SIDR_REQ_RECEIVED] = IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE,
	[IB_CM_SIDR_REP_RECEIVED] = IB_CM_SIDR_REP_PRIVATE_DATA_SIZE,
};

/* No two values are alike, so that a swapped pair shows. */
static struct end *alloc_end(struct fabric_port *port)
{
	struct end *end = kit_alloc(sizeof(*end));

	end->port = port;
	INIT_LIST_HEAD(&end->events);
	scoped_guard(spinlock, &kit_lock) {
		end->number = ++ends_made;
		list_add_tail(&end->node, &ends);
	}

	end->req = (struct ib_cm_req_param){
		.primary_path = &end->path,
		.service_id = cpu_to_be64(TEST_SERVICE),
		.qp_num = FIRST_QPN + end->number,
		.qp_type = IB_QPT_RC,
		.starting_psn = 0xabcdef,
		.responder_resources = 8,
		.initiator_depth = 9,
		.remote_cm_response_timeout = 24,
		.local_cm_response_timeout = 25,
		.flow_control = 1,
		.retry_count = 6,
		.rnr_retry_count = 5,
		.max_cm_retries = 3,
	};
	end->rep = (struct ib_cm_rep_param){
		.qp_num = end->req.qp_num,
		.starting_psn = 0x654321,
		.responder_resources = 7,
		.initiator_depth = 2,
		.flow_control = 1,
		.rnr_retry_count = 4,
	};
	end->sidr_req = (struct ib_cm_sidr_req_param){
		.path = &end->path,
		.service_id = end->req.service_id,
		.timeout_ms = 60 * MSEC_PER_SEC,
		.max_cm_retries = 3,
	};
	end->sidr_rep = (struct ib_cm_sidr_rep_param){
		.qp_num = end->req.qp_num,
		.qkey = 0x01234567,
	};
	return end;
}

static void keep_path(struct sa_path_rec **path, struct sa_path_rec *copy)
{
	if (*path) {
		*copy = **path;
		*path = copy;
	}
}

static void keep_info(struct event *event, void **info)
{
	*info = memcpy(event->info, *info, sizeof(event->info));
}

static void keep_gid(struct event *event, const struct ib_gid_attr **attr)
{
	if (*attr)
		event->sgid_index = (*attr)->index;
	*attr = NULL;
}

static struct event *copy_event(const struct ib_cm_event *original)
{
	struct event *event = kit_alloc(sizeof(*event));

	event->type = original->event;
	event->param = original->param;
	event->sgid_index = -1;
	event->has_data = original->private_data;
	if (data_sizes[event->type])
		memcpy(event->data, original->private_data, data_sizes[event->type]);

	switch (event->type) {
	case IB_CM_REQ_RECEIVED:
		keep_path(&event->param.req_rcvd.primary_path, &event->paths[0]);
		keep_path(&event->param.req_rcvd.alternate_path, &event->paths[1]);
		keep_gid(event, &event->param.req_rcvd.ppath_sgid_attr);
		break;
	case IB_CM_LAP_RECEIVED:
		keep_path(&event->param.lap_rcvd.alternate_path, &event->paths[1]);
		break;
	case IB_CM_REJ_RECEIVED:
		keep_info(event, &event->param.rej_rcvd.ari);
		break;
	case IB_CM_APR_RECEIVED:
		keep_info(event, &event->param.apr_rcvd.apr_info);
		break;
	case IB_CM_SIDR_REQ_RECEIVED:
		keep_gid(event, &event->param.sidr_req_rcvd.sgid_attr);
		break;
	case IB_CM_SIDR_REP_RECEIVED:
		keep_info(event, &event->param.sidr_rep_rcvd.info);
		keep_gid(event, &event->param.sidr_rep_rcvd.sgid_attr);
		break;
	default:
		break;
	}
	return event;
}

static struct end *adopt(struct ib_cm_id *id, const struct event *event)
{
	struct end *listener = id->context;
	struct end *end;
	u8 num = event->type == IB_CM_REQ_RECEIVED ?
		 event->param.req_rcvd.port : event->param.sidr_req_rcvd.port;

	end = alloc_end(fabric_port(fabric_adapter_of(id->device), num));
	end->id = id;
	end->result = listener->result;
	end->hook = listener->hook;
	end->context = listener->context;
	id->context = end;
	return end;
}

static int handler(struct ib_cm_id *id, const struct ib_cm_event *original)
{
	struct event *event = copy_event(original);
	struct end *queue = id->context;
	struct end *end = queue;
	int result;

	might_sleep();
	WARN(end->destroyed, "%s after destroy\n", event_name(event->type));
	if (event->type == IB_CM_SIDR_REQ_RECEIVED ||
	    (event->type == IB_CM_REQ_RECEIVED && event->param.req_rcvd.listen_id))
		end = adopt(id, event);
	event->end = end;

	result = end->hook ? end->hook(end, original) : end->result;
	/* If destroy() has claimed the id, the CM must not destroy it too. */
	if (result && !xchg(&end->id, NULL))
		result = 0;
	if (result)
		end->destroyed = true;

	scoped_guard(spinlock, &kit_lock)
		list_add_tail(&event->node, &queue->events);
	world_notice_activity();
	return result;
}

struct end *new_end(struct fabric_port *port)
{
	struct end *end = alloc_end(port);
	struct ib_cm_id *id = ib_create_cm_id(port->device, handler, end);

	if (IS_ERR(id))
		kit_abort("cannot create an id: %pe", id);
	end->id = id;
	return end;
}
EXPORT_SYMBOL_GPL(new_end);

struct end *listener_on(struct fabric_port *port)
{
	struct end *end = new_end(port);

	kit_expect_call("ib_cm_listen", ib_cm_listen(end->id, end->req.service_id), 0);
	return end;
}
EXPORT_SYMBOL_GPL(listener_on);

struct end *client_of(struct fabric_port *from, struct fabric_port *to)
{
	struct end *end = new_end(from);

	end->path = path_between(from, to);
	world_prepare(end);
	return end;
}
EXPORT_SYMBOL_GPL(client_of);

void add_alternate(struct end *client, struct fabric_port *from,
		   struct fabric_port *to)
{
	client->alternate = path_between(from, to);
	client->alternate.pkey = client->path.pkey;
	client->req.alternate_path = &client->alternate;
}
EXPORT_SYMBOL_GPL(add_alternate);

void destroy(struct end *end)
{
	struct ib_cm_id *id = xchg(&end->id, NULL);

	if (id) {
		ib_destroy_cm_id(id);
		end->destroyed = true;
	}
	if (end->req.ppath_sgid_attr)
		rdma_put_gid_attr(no_free_ptr(end->req.ppath_sgid_attr));
}
EXPORT_SYMBOL_GPL(destroy);

/* Oldest first, so that a listener has gone before its last request's turn. */
void kit_destroy_ends(void)
{
	struct end *end;

	for (;;) {
		scoped_guard(spinlock, &kit_lock) {
			end = list_first_entry_or_null(&ends, struct end, node);
			if (!end) {
				ends_made = 0;
				return;
			}
			list_del(&end->node);
		}
		destroy(end);
	}
}

bool has_event(struct end *end)
{
	guard(spinlock)(&kit_lock);
	return !list_empty(&end->events);
}
EXPORT_SYMBOL_GPL(has_event);

struct event *kit_expect_event(struct end *end, enum ib_cm_event_type type, u32 ms)
{
	struct event *event;

	if (!within_ms(ms, has_event(end)))
		kit_abort("end %u got no %s", end->number, event_name(type));
	event = list_first_entry(&end->events, struct event, node);
	scoped_guard(spinlock, &kit_lock)
		list_del(&event->node);
	if (event->type != type)
		kit_abort("end %u got %s, not %s", end->number,
			  event_name(event->type), event_name(type));
	transcribe_event(event);
	return event;
}
EXPORT_SYMBOL_GPL(kit_expect_event);

static struct event *take_stray(void)
{
	struct event *event;
	struct end *end;

	guard(spinlock)(&kit_lock);
	list_for_each_entry(end, &ends, node) {
		list_for_each_entry(event, &end->events, node) {
			if (event->type != IB_CM_TIMEWAIT_EXIT) {
				list_del(&event->node);
				return event;
			}
		}
	}
	return NULL;
}

void kit_take_events(bool report)
{
	struct event *event;

	while ((event = take_stray()))
		if (report)
			kit_fail("unexpected %s for end %u", event_name(event->type),
				 event->end->number);
}

struct qp_setup *kit_qp_setup(struct end *end, enum ib_qp_state state)
{
	struct qp_setup *setup = kit_alloc(sizeof(*setup));
	int ret;

	memset(setup, JUNK, sizeof(*setup));
	setup->attr.qp_state = state;
	ret = ib_cm_init_qp_attr(end->id, &setup->attr, &setup->mask);
	if (ret)
		kit_abort("ib_cm_init_qp_attr gave %d", ret);
	transcribe_qp(end, state, setup);
	return setup;
}
EXPORT_SYMBOL_GPL(kit_qp_setup);
