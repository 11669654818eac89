// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A consumer that makes every call that must not sleep with interrupts off.
 * Loading it runs the timelines below, from rxe0 to itself, and fails if any
 * step does. It uses the stock API alone, so stock can vouch for it.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/inet.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_cm.h>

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
#define STEP(ok) (failed ? (void)0 : check(ok, #ok, __LINE__))

static bool gets(struct end *end, enum ib_cm_event_type event)
{
	return wait_event_timeout(event_arrived,
				  test_and_clear_bit(event, &end->events),
				  EVENT_WAIT);
}

struct call {
	struct irq_work work;
	int (*function)(struct ib_cm_id *id);
	struct ib_cm_id *id;
	int result;
};

static void make_call(struct irq_work *work)
{
	struct call *call = container_of(work, struct call, work);

	call->result = call->function(call->id);
	check(irqs_disabled(), "keeping interrupts off", __LINE__);
}

static int from_interrupt(int (*function)(struct ib_cm_id *), struct end *end)
{
	struct call call = { IRQ_WORK_INIT_HARD(make_call), function, end->id };

	irq_work_queue(&call.work);
	irq_work_sync(&call.work);
	return call.result;
}

static int irqs_off(int (*function)(struct ib_cm_id *), struct end *end)
{
	struct call call = { .function = function, .id = end->id };
	static DEFINE_SPINLOCK(lock);

	if (hardirq)
		return from_interrupt(function, end);

	/* With a lock held, a kernel without lockdep reports a sleep too. */
	spin_lock_irq(&lock);
	make_call(&call.work);
	spin_unlock_irq(&lock);
	return call.result;
}

static int listen(struct ib_cm_id *id)
{
	return ib_cm_listen(id, SERVICE_ID);
}

static int req(struct ib_cm_id *id)
{
	static u32 qpn = 0x100;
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

static int mra(struct ib_cm_id *id)
{
	return ib_send_cm_mra(id, CM_TIMEOUT, NULL, 0);
}

static int rep(struct ib_cm_id *id)
{
	static u32 qpn = 0x200;
	struct ib_cm_rep_param param = {
		.qp_num = qpn++,
		.private_data = data,
		.private_data_len = sizeof(data),
	};

	return ib_send_cm_rep(id, &param);
}

static int rej(struct ib_cm_id *id)
{
	if (!ibcm_reject_msg(IB_CM_REJ_CONSUMER_DEFINED))
		return -EINVAL;
	return ib_send_cm_rej(id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, data,
			      sizeof(data));
}

static int rtu(struct ib_cm_id *id)
{
	return ib_send_cm_rtu(id, NULL, 0);
}

static int dreq(struct ib_cm_id *id)
{
	return ib_send_cm_dreq(id, data, sizeof(data));
}

static int drep(struct ib_cm_id *id)
{
	return ib_send_cm_drep(id, NULL, 0);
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

static int sidr_rep(struct ib_cm_id *id)
{
	struct ib_cm_sidr_rep_param param = {
		.status = IB_SIDR_SUCCESS,
		.private_data = data,
		.private_data_len = sizeof(data),
	};

	return ib_send_cm_sidr_rep(id, &param);
}

static int notify_established(struct ib_cm_id *id)
{
	return ib_cm_notify(id, IB_EVENT_COMM_EST);
}

static int qp_attributes(struct ib_cm_id *id)
{
	struct ib_qp_attr attr;
	int mask, err = 0;

	for (attr.qp_state = IB_QPS_INIT; !err && attr.qp_state <= IB_QPS_RTS;
	     attr.qp_state++)
		err = ib_cm_init_qp_attr(id, &attr, &mask);
	return err;
}

static void request(void)
{
	STEP(req(active.id) == 0);
	STEP(gets(&passive, IB_CM_REQ_RECEIVED));
}

static void reply(void)
{
	STEP(irqs_off(qp_attributes, &passive) == 0);
	STEP(irqs_off(rep, &passive) == 0);
	STEP(gets(&active, IB_CM_REP_RECEIVED));
	STEP(irqs_off(qp_attributes, &active) == 0);
}

static void connect_and_disconnect(void)
{
	request();
	STEP(irqs_off(mra, &passive) == 0);
	STEP(gets(&active, IB_CM_MRA_RECEIVED));
	reply();
	STEP(irqs_off(mra, &active) == 0);
	STEP(gets(&passive, IB_CM_MRA_RECEIVED));
	STEP(irqs_off(rtu, &active) == 0);
	STEP(gets(&passive, IB_CM_RTU_RECEIVED));
	STEP(from_interrupt(notify_established, &passive) == -EISCONN);
	STEP(irqs_off(dreq, &active) == 0);
	STEP(gets(&passive, IB_CM_DREQ_RECEIVED));
	STEP(irqs_off(dreq, &passive) == -EINVAL);
	STEP(irqs_off(drep, &passive) == 0);
	STEP(gets(&active, IB_CM_DREP_RECEIVED));
}

static void establish_without_rtu(void)
{
	request();
	reply();
	STEP(from_interrupt(notify_established, &passive) == 0);
	STEP(gets(&passive, IB_CM_USER_ESTABLISHED));
}

static void reject_request(void)
{
	request();
	STEP(irqs_off(rej, &passive) == 0);
	STEP(gets(&active, IB_CM_REJ_RECEIVED));
}

static void reject_reply(void)
{
	request();
	reply();
	STEP(irqs_off(rej, &active) == 0);
	STEP(gets(&passive, IB_CM_REJ_RECEIVED));
}

static void withdraw_reply(void)
{
	request();
	reply();
	STEP(irqs_off(rej, &passive) == 0);
	STEP(gets(&active, IB_CM_REJ_RECEIVED));
}

static void resolve_service(void)
{
	STEP(sidr_req(active.id) == 0);
	STEP(gets(&passive, IB_CM_SIDR_REQ_RECEIVED));
	STEP(irqs_off(sidr_rep, &passive) == 0);
	STEP(gets(&active, IB_CM_SIDR_REP_RECEIVED));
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
	STEP(create(&listener));
	STEP(irqs_off(listen, &listener) == 0);
	STEP(create(&active));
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
	STEP(rdma_read_gid_l2_fields(gid, NULL, path.roce.dmac) == 0);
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
