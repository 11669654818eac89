// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The kernel's own rdma_cm, with AF_IB addresses and a path from the test. */

#include <linux/kfifo.h>
#include <rdma/ib.h>
#include <rdma/rdma_cm.h>
#include <rdma/rdma_cm_ib.h>

#include "../kit/on_fabric.h"

#define SERVER_PORT 7471
/* rdma_cm takes the first two bytes for its own version and the IP version. */
#define GREETING "\0\0from rdma_cm"

struct cma_event {
	struct rdma_cm_id *id;
	enum rdma_cm_event_type type;
	int status;
	char data[16];
};

/* The ids of one test, each with a queue that only its handler fills */
enum { LISTENER, CLIENT, SERVER, ROLES };
static struct role {
	struct rdma_cm_id *id;
	DECLARE_KFIFO(events, struct cma_event, 8);
} roles[ROLES];

static int init(struct kunit *test)
{
	for (int i = 0; i < ROLES; i++) {
		roles[i].id = NULL;
		INIT_KFIFO(roles[i].events);
	}
	return without_early_copies(test);
}

static void finish(struct kunit *test)
{
	for (int i = 0; i < ROLES; i++)
		if (roles[i].id)
			rdma_destroy_id(roles[i].id);
	kit_end(test);
}

SUITE_WITH(af_ib, init, finish);

static int handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct cma_event copy = { id, event->event, event->status };
	struct role *role = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		roles[SERVER].id = id;
		id->context = &roles[SERVER];
	}
	if (event->param.conn.private_data)
		memcpy(copy.data, event->param.conn.private_data, sizeof(copy.data));
	kfifo_put(&role->events, copy);
	return 0;
}

static struct cma_event next_event(int role, enum rdma_cm_event_type type)
{
	struct cma_event event;

	wait_until(kfifo_get(&roles[role].events, &event));
	if (event.type != type)
		kit_abort("role %d got \"%s\" (%d), not \"%s\"", role,
			  rdma_event_msg(event.type), event.status, rdma_event_msg(type));
	return event;
}

static struct rdma_cm_id *create(int role)
{
	struct rdma_cm_id *id = rdma_create_id(&init_net, handler, &roles[role],
					       RDMA_PS_IB, IB_QPT_RC);

	must(PTR_ERR_OR_ZERO(id));
	roles[role].id = id;
	return id;
}

static struct sockaddr *address(struct fabric_port *port, u16 pkey, u16 number)
{
	struct sockaddr_ib *address = kit_alloc(sizeof(*address));

	address->sib_family = AF_IB;
	address->sib_pkey = cpu_to_be16(pkey);
	memcpy(&address->sib_addr, gid_of(port), sizeof(address->sib_addr));
	address->sib_sid = cpu_to_be64(RDMA_IB_IP_PS_IB | number);
	address->sib_sid_mask = cpu_to_be64(U64_MAX);
	return (struct sockaddr *)address;
}

static int accept(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	int ret;

	rdma_lock_handler(id);
	ret = rdma_accept(id, param);
	rdma_unlock_handler(id);
	return ret;
}

static void connect_and_part(struct fabric_port *from, struct fabric_port *to, u16 pkey)
{
	struct rdma_conn_param request = { DATA(GREETING), .qp_num = 0x111 };
	struct rdma_conn_param reply = { DATA("welcome"), .qp_num = 0x222 };
	struct rdma_cm_id *listener = create(LISTENER), *client = create(CLIENT);
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	struct sa_path_rec path = path_between(from, to);
	struct fabric_packet *req;
	struct cma_event event;
	int mask;

	must(rdma_bind_addr(listener, address(to, pkey, SERVER_PORT)));
	must(rdma_listen(listener, 1));
	must(rdma_resolve_addr(client, address(from, pkey, 0),
			       address(to, pkey, SERVER_PORT), 1000));
	next_event(CLIENT, RDMA_CM_EVENT_ADDR_RESOLVED);
	path.pkey = cpu_to_be16(pkey);
	must(rdma_set_ib_path(client, &path));

	must(rdma_connect(client, &request));
	req = expect_packet(from, MSG_REQ);
	expect_eq(req->pkey, pkey);
	expect_eq(req->dlid, path_dlid(&path));
	expect_field(req, REQ_SERVICE_ID, RDMA_IB_IP_PS_IB | SERVER_PORT);
	event = next_event(LISTENER, RDMA_CM_EVENT_CONNECT_REQUEST);
	expect_text(event.data, GREETING);
	expect_eq(event.id->port_num, to->num);

	must(rdma_init_qp_attr(event.id, &attr, &mask));
	expect_eq(attr.dest_qp_num, 0x111);
	path = path_between(to, from);
	expect_eq(dlid_in(&attr.ah_attr), path_dlid(&path));
	must(accept(event.id, &reply));
	expect_eq(expect_packet(to, MSG_REP)->pkey, pkey);
	event = next_event(CLIENT, RDMA_CM_EVENT_CONNECT_RESPONSE);
	expect_text(event.data, "welcome");

	/* With no QP of its own to ready, rdma_cm leaves the RTU to its user. */
	must(accept(client, NULL));
	expect_packet(from, MSG_RTU);
	next_event(SERVER, RDMA_CM_EVENT_ESTABLISHED);

	must(rdma_disconnect(client));
	expect_packet(from, MSG_DREQ);
	next_event(SERVER, RDMA_CM_EVENT_DISCONNECTED);
	must(rdma_disconnect(roles[SERVER].id));
	expect_packet(to, MSG_DREP);
	next_event(CLIENT, RDMA_CM_EVENT_DISCONNECTED);
}

TEST(rdma_cm_connects_in_a_subnet)
{
	connect_and_part(A1, B2, IB_DEFAULT_PKEY_FULL);
}

TEST(rdma_cm_connects_across_the_router)
{
	connect_and_part(A2, D1, FABRIC_BLUE);
}
