// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A consumer that makes every call that must not sleep with interrupts off.
 * Loading it runs the timelines below, from rxe0 to itself, and fails if any
 * step does. It uses the stock API alone, so stock can vouch for it. It cannot
 * use the kit, since Debian's kernels have no KUnit.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/inet.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_cm.h>

#include "compat/compat.h"

#define SERVICE_ID	cpu_to_be64(0x1000000000000001ULL)
#define CM_TIMEOUT	24	/* 69 s, so that nothing runs out */
#define EVENT_WAIT	(60 * HZ)

static char *address = "";
module_param(address, charp, 0);
MODULE_PARM_DESC(address, "An IPv4 address of rxe0");

static bool hardirq;
module_param(hardirq, bool, 0);
MODULE_PARM_DESC(hardirq, "Make all calls from an interrupt, not only ib_cm_notify");

struct end {
	struct ib_cm_id *id;
	unsigned long events;	/* one bit for each that is yet to be expected */
};

static struct end listener, active, passive;
static DECLARE_WAIT_QUEUE_HEAD(event_arrived);
static const struct ib_gid_attr *gid;
static struct sa_path_rec path;
static const char data[] = "private data";
static u32 qpn = 0x100;
static bool failed;

static int handler(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct end *end = id->context;

	if (end == &listener) {
		end = &passive;
		end->id = id;
		id->context = end;
	}
	/* Whoever sees the bit must see the id. */
	smp_mb__before_atomic();
	set_bit(event->event, &end->events);
	wake_up(&event_arrived);
	return 0;
}

static void check(bool ok, const char *what, int line)
{
	if (ok)
		return;
	pr_err("line %d: %s failed\n", line, what);
	failed = true;
}

/* After a failure the ids are in no known state, so later steps are left out. */
#define expect_true(ok)		  (failed ? (void)0 : check(ok, #ok, __LINE__))
#define expect_call(call, wanted) expect_true((call) == (wanted))
#define must(call)		  expect_call(call, 0)
#define expect_event(end, type)	  expect_true(gets(end, type))

static bool gets(struct end *end, enum ib_cm_event_type event)
{
	return wait_event_timeout(event_arrived,
				  test_and_clear_bit(event, &end->events),
				  EVENT_WAIT);
}

enum verb { LISTEN, MRA, REP, REJ, RTU, DREQ, DREP, SIDR_REP, COMM_EST, QP_ATTRIBUTES };

struct call {
	struct irq_work work;
	enum verb verb;
	struct ib_cm_id *id;
	int result;
};

static int call_the_cm(enum verb verb, struct ib_cm_id *id)
{
	struct ib_cm_sidr_rep_param sidr_rep = { .private_data = data, sizeof(data) };
	struct ib_cm_rep_param rep = { qpn++, .private_data = data, sizeof(data) };
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT };
	int mask, err = 0;

	switch (verb) {
	case LISTEN:
		return ib_cm_listen(id, CM_LISTEN_EXACTLY(SERVICE_ID));
	case MRA:
		return ib_send_cm_mra(id, CM_TIMEOUT, NULL, 0);
	case REP:
		return ib_send_cm_rep(id, &rep);
	case REJ:
		return ib_send_cm_rej(id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0,
				      ibcm_reject_msg(IB_CM_REJ_CONSUMER_DEFINED), 4);
	case RTU:
		return ib_send_cm_rtu(id, NULL, 0);
	case DREQ:
		return ib_send_cm_dreq(id, data, sizeof(data));
	case DREP:
		return ib_send_cm_drep(id, NULL, 0);
	case SIDR_REP:
		return ib_send_cm_sidr_rep(id, &sidr_rep);
	case COMM_EST:
		return ib_cm_notify(id, IB_EVENT_COMM_EST);
	default:
		for (; !err && attr.qp_state <= IB_QPS_RTS; attr.qp_state++)
			err = ib_cm_init_qp_attr(id, &attr, &mask);
		return err;
	}
}

static void make_call(struct irq_work *work)
{
	struct call *call = container_of(work, struct call, work);

	call->result = call_the_cm(call->verb, call->id);
	check(IS_ENABLED(CONFIG_PREEMPT_RT) || irqs_disabled(), "keeping interrupts off", __LINE__);
}

static int irqs_off(enum verb verb, struct end *end)
{
	struct call call = { .verb = verb, .id = end->id };
	static DEFINE_SPINLOCK(lock);

	if (hardirq || verb == COMM_EST) {
		init_irq_work(&call.work, make_call);
		irq_work_queue(&call.work);
		irq_work_sync(&call.work);
		return call.result;
	}

	/* On PREEMPT_RT, lockdep then reports a call that turns bottom halves off. */
	spin_lock_bh(&lock);
	spin_unlock_bh(&lock);

	/* With a lock held, a kernel without lockdep reports a sleep too. */
	spin_lock_irq(&lock);
	make_call(&call.work);
	spin_unlock_irq(&lock);
	return call.result;
}

static int req(struct ib_cm_id *id)
{
	struct ib_cm_req_param param = {
		.primary_path = &path,
		.ppath_sgid_attr = gid,
		.service_id = SERVICE_ID,
		.qp_num = qpn++,
		.qp_type = IB_QPT_RC,
		.remote_cm_response_timeout = CM_TIMEOUT,
		.local_cm_response_timeout = CM_TIMEOUT,
	};

	return ib_send_cm_req(id, &param);
}

static int sidr_req(struct ib_cm_id *id)
{
	struct ib_cm_sidr_req_param param = {
		.path = &path,
		.sgid_attr = gid,
		.service_id = SERVICE_ID,
		.timeout_ms = jiffies_to_msecs(EVENT_WAIT),
	};

	return ib_send_cm_sidr_req(id, &param);
}

static void request(void)
{
	must(req(active.id));
	expect_event(&passive, IB_CM_REQ_RECEIVED);
}

static void reply(void)
{
	must(irqs_off(QP_ATTRIBUTES, &passive));
	must(irqs_off(REP, &passive));
	expect_event(&active, IB_CM_REP_RECEIVED);
	must(irqs_off(QP_ATTRIBUTES, &active));
}

static void connect_and_disconnect(void)
{
	request();
	must(irqs_off(MRA, &passive));
	expect_event(&active, IB_CM_MRA_RECEIVED);
	reply();
	must(irqs_off(MRA, &active));
	expect_event(&passive, IB_CM_MRA_RECEIVED);
	must(irqs_off(RTU, &active));
	expect_event(&passive, IB_CM_RTU_RECEIVED);
	expect_call(irqs_off(COMM_EST, &passive), -EISCONN);
	must(irqs_off(DREQ, &active));
	expect_event(&passive, IB_CM_DREQ_RECEIVED);
	expect_call(irqs_off(DREQ, &passive), -EINVAL);
	must(irqs_off(DREP, &passive));
	expect_event(&active, IB_CM_DREP_RECEIVED);
}

static void establish_without_rtu(void)
{
	request();
	reply();
	must(irqs_off(COMM_EST, &passive));
	expect_event(&passive, IB_CM_USER_ESTABLISHED);
}

static void reject_request(void)
{
	request();
	must(irqs_off(REJ, &passive));
	expect_event(&active, IB_CM_REJ_RECEIVED);
}

static void reject_reply(void)
{
	request();
	reply();
	must(irqs_off(REJ, &active));
	expect_event(&passive, IB_CM_REJ_RECEIVED);
}

static void withdraw_reply(void)
{
	request();
	reply();
	must(irqs_off(REJ, &passive));
	expect_event(&active, IB_CM_REJ_RECEIVED);
}

static void resolve_service(void)
{
	must(sidr_req(active.id));
	expect_event(&passive, IB_CM_SIDR_REQ_RECEIVED);
	must(irqs_off(SIDR_REP, &passive));
	expect_event(&active, IB_CM_SIDR_REP_RECEIVED);
}

static bool create(struct end *end)
{
	end->id = ib_create_cm_id(gid->device, handler, end);
	return !IS_ERR(end->id);
}

static void destroy(struct end *end)
{
	if (!IS_ERR_OR_NULL(end->id))
		ib_destroy_cm_id(end->id);
	*end = (struct end){};
}

static void run(void (*timeline)(void))
{
	expect_true(create(&listener));
	must(irqs_off(LISTEN, &listener));
	expect_true(create(&active));
	timeline();
	destroy(&listener);
	destroy(&active);
	destroy(&passive);
	pr_info("%ps %s\n", timeline, failed ? "failed" : "passed");
}

static int find_path(struct ib_device *device)
{
	ipv6_addr_set_v4mapped(in_aton(address), (struct in6_addr *)&path.sgid);
	gid = rdma_find_gid(device, &path.sgid, IB_GID_TYPE_ROCE_UDP_ENCAP, NULL);
	if (IS_ERR(gid))
		return PTR_ERR(gid);

	path.rec_type = SA_PATH_REC_TYPE_ROCE_V2;
	path.dgid = path.sgid;
	path.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL);
	path.mtu = IB_MTU_1024;
	path.hop_limit = 64;
	path.roce.route_resolved = true;
	must(rdma_read_gid_l2_fields(gid, NULL, path.roce.dmac));
	return 0;
}

static int add_device(struct ib_device *device)
{
	if (strcmp(dev_name(&device->dev), "rxe0") || find_path(device))
		return -ENODEV;

	run(connect_and_disconnect);
	run(establish_without_rtu);
	run(reject_request);
	run(reject_reply);
	run(withdraw_reply);
	run(resolve_service);
	rdma_put_gid_attr(gid);
	return 0;
}

static int __init cm_atomic_init(void)
{
	static struct ib_client client = {
		.name = KBUILD_MODNAME,
		.add = add_device,
	};
	int err = ib_register_client(&client);

	if (err)
		return err;
	ib_unregister_client(&client);
	if (IS_ERR_OR_NULL(gid))
		return -ENODEV;
	return failed ? -EIO : 0;
}
module_init(cm_atomic_init);

static void __exit cm_atomic_exit(void)
{
}
module_exit(cm_atomic_exit);

MODULE_DESCRIPTION("Calls the InfiniBand CM with interrupts off");
MODULE_LICENSE("Dual BSD/GPL");
