// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The InfiniBand Connection Manager: the calls of <rdma/ib_cm.h>, which documents
 * them, and the module's start and stop.
 *
 * A call builds its message from its parameters, and gives it to the state
 * machine as an input. The symbol versions of this file's exports are copied
 * from stock; see compat/stock-symvers.
 */
#include <linux/module.h>
#include <linux/random.h>

#include "cm_device.h"
#include "base/names.h"
#include "base/work.h"
#include "diag/diag.h"
#include "exchange/exchange.h"

struct ib_cm_id *ib_create_cm_id(struct ib_device *device,
				 ib_cm_handler cm_handler, void *context)
{
	struct cm_device *dev = cm_device_find(device);
	struct cm_id *id;

	if (!dev)
		return ERR_PTR(-ENODEV);
	id = cm_id_create(dev, cm_handler, context, GFP_KERNEL_ACCOUNT);
	cm_device_put(dev);
	return id ? &id->public : ERR_PTR(-ENOMEM);
}
EXPORT_SYMBOL(ib_create_cm_id);

void ib_destroy_cm_id(struct ib_cm_id *cm_id)
{
	might_sleep();
	cm_id_destroy(to_cm_id(cm_id), 0);
}
EXPORT_SYMBOL(ib_destroy_cm_id);

int ib_cm_listen(struct ib_cm_id *cm_id, CM_LISTEN_PARAMETERS)
{
	return cm_listen(to_cm_id(cm_id), service_id, CM_LISTEN_MASK, NULL);
}
EXPORT_SYMBOL(ib_cm_listen);

struct ib_cm_id *ib_cm_insert_listen(struct ib_device *device,
				     ib_cm_handler cm_handler, __be64 service_id)
{
	struct ib_cm_id *cm_id = ib_create_cm_id(device, cm_handler, NULL);
	struct cm_id *listener;

	if (IS_ERR(cm_id))
		return cm_id;
	listener = cm_listen_shared(to_cm_id(cm_id), service_id);
	if (listener != to_cm_id(cm_id))
		ib_destroy_cm_id(cm_id);
	return IS_ERR(listener) ? ERR_CAST(listener) : &listener->public;
}
EXPORT_SYMBOL(ib_cm_insert_listen);

int ib_send_cm_req(struct ib_cm_id *cm_id, struct ib_cm_req_param *param)
{
	return cm_connect(to_cm_id(cm_id), param, false, INVALID_UID);
}
EXPORT_SYMBOL(ib_send_cm_req);

int ib_send_cm_rep(struct ib_cm_id *cm_id, struct ib_cm_rep_param *param)
{
	return cm_accept(to_cm_id(cm_id), param, INVALID_UID);
}
EXPORT_SYMBOL(ib_send_cm_rep);

/*
 * For the messages to which a consumer adds nothing but private data. Without
 * any, the id can build the message whenever it needs it, and keeps no copy.
 */
static int cm_give_private_data(struct cm_step *step, struct ib_mad *msg,
				enum cm_msg_type type, const void *private_data, u8 length)
{
	if (!private_data || !length)
		return 0;
	step->msg = msg;
	cm_msg_init(msg, type);
	return cm_field_set_bytes(cm_msg_private_data(type), msg, private_data, length);
}

int ib_send_cm_rtu(struct ib_cm_id *cm_id, const void *private_data,
		   u8 private_data_len)
{
	struct cm_step step = { .input = CM_CALL_RTU };
	struct ib_mad msg __uninitialized;

	return cm_give_private_data(&step, &msg, CM_MSG_RTU, private_data, private_data_len) ?:
	       cm_step_call(to_cm_id(cm_id), &step);
}
EXPORT_SYMBOL(ib_send_cm_rtu);

int ib_send_cm_mra(struct ib_cm_id *cm_id, u8 service_timeout,
		   const void *private_data, u8 private_data_len)
{
	struct cm_step step = { .input = CM_CALL_MRA, .service_timeout = service_timeout };
	struct cm_id *id = to_cm_id(cm_id);
	struct ib_mad msg __uninitialized;
	int ret;

	ret = cm_give_private_data(&step, &msg, CM_MSG_MRA, private_data, private_data_len);
	if (ret)
		return ret;

	step.hold = service_timeout & IB_CM_MRA_FLAG_DELAY;
	cm_step_lock(id, &step);
	if (id->state == CM_REQ_RCVD && id->timeouts.last_chance)
		step.hold = false;
	ret = cm_step(id, &step);
	cm_step_unlock(id, &step);
	return ret;
}
EXPORT_SYMBOL(ib_send_cm_mra);

int ib_send_cm_rej(struct ib_cm_id *cm_id, enum ib_cm_rej_reason reason,
		   void *ari, u8 ari_length, const void *private_data,
		   u8 private_data_len)
{
	struct ib_mad msg __uninitialized;
	struct cm_step step = { .input = CM_CALL_REJ, .msg = &msg };

	cm_msg_init(&msg, CM_MSG_REJ);
	CM_SET(REJ_REASON, &msg, reason);
	CM_SET(REJ_REJECTED_INFO_LENGTH, &msg, ari ? ari_length : 0);
	return CM_SET_BYTES(REJ_ARI, &msg, ari, ari_length) ?:
	       CM_SET_BYTES(REJ_PRIVATE_DATA, &msg, private_data, private_data_len) ?:
	       cm_step_call(to_cm_id(cm_id), &step);
}
EXPORT_SYMBOL(ib_send_cm_rej);

int ib_send_cm_dreq(struct ib_cm_id *cm_id, const void *private_data,
		    u8 private_data_len)
{
	struct cm_step step = { .input = CM_CALL_DREQ };
	struct cm_id *id = to_cm_id(cm_id);
	struct ib_mad msg __uninitialized;
	int ret;

	ret = cm_give_private_data(&step, &msg, CM_MSG_DREQ, private_data, private_data_len);
	if (ret)
		return ret;

	cm_step_lock(id, &step);
	/* Only with the device gone can the DREQ not be sent later either. */
	ret = cm_device_removed(id->dev) ? -EINVAL : cm_step(id, &step);
	if (ret)
		cm_step_input(id, CM_DREQ_NOT_SENT);
	cm_step_unlock(id, &step);
	return ret;
}
EXPORT_SYMBOL(ib_send_cm_dreq);

int ib_send_cm_drep(struct ib_cm_id *cm_id, const void *private_data,
		    u8 private_data_len)
{
	struct cm_step step = { .input = CM_CALL_DREP };
	struct ib_mad msg __uninitialized;

	return cm_give_private_data(&step, &msg, CM_MSG_DREP, private_data, private_data_len) ?:
	       cm_step_call(to_cm_id(cm_id), &step);
}
EXPORT_SYMBOL(ib_send_cm_drep);

int ib_send_cm_sidr_req(struct ib_cm_id *cm_id,
			struct ib_cm_sidr_req_param *param)
{
	return cm_resolve_service(to_cm_id(cm_id), param);
}
EXPORT_SYMBOL(ib_send_cm_sidr_req);

int ib_send_cm_sidr_rep(struct ib_cm_id *cm_id,
			struct ib_cm_sidr_rep_param *param)
{
	struct ib_mad msg __uninitialized;
	struct cm_step step = { .input = CM_CALL_SIDR_REP, .msg = &msg };

	return cm_encode_sidr_rep(&msg, param) ?: cm_step_call(to_cm_id(cm_id), &step);
}
EXPORT_SYMBOL(ib_send_cm_sidr_rep);

int ib_cm_notify(struct ib_cm_id *cm_id, enum ib_event_type event)
{
	struct cm_id *id = to_cm_id(cm_id);
	unsigned long flags;
	int ret = -EINVAL;

	spin_lock_irqsave(&id->lock, flags);
	if (event == IB_EVENT_COMM_EST)
		ret = cm_device_removed(id->dev) ? -ENODEV :
		      cm_step_input(id, CM_CALL_COMM_EST);
	else if (event == IB_EVENT_PATH_MIG && cm_alt_for_qp(id))
		ret = cm_step_input(id, CM_CALL_PATH_MIG);
	spin_unlock_irqrestore(&id->lock, flags);
	return ret;
}
EXPORT_SYMBOL(ib_cm_notify);

int ib_cm_init_qp_attr(struct ib_cm_id *cm_id, struct ib_qp_attr *qp_attr,
		       int *qp_attr_mask)
{
	return cm_qp_attr(to_cm_id(cm_id), qp_attr, qp_attr_mask);
}
EXPORT_SYMBOL(ib_cm_init_qp_attr);

const char *__attribute_const__ ibcm_reject_msg(int reason)
{
	return cm_rej_text(reason);
}
EXPORT_SYMBOL(ibcm_reject_msg);

/* Started in this order, and stopped in the reverse. */
static const struct {
	int (*start)(void);
	void (*stop)(void);
} cm_parts[] = {
	{ cm_work_start, cm_work_stop },
	{ cm_parking_start, cm_parking_stop },
	{ cm_peer_cache_start, cm_peer_cache_stop },
	{ cm_seen_start, cm_seen_stop },
	{ cm_crossings_start, cm_crossings_stop },
	{ cm_ids_start, cm_ids_stop },
	{ cm_policies_start, cm_policies_stop },
	{ cm_netlink_start, cm_netlink_stop },
	{ cm_devices_start, cm_devices_stop },
};

static void cm_stop_parts(size_t started)
{
	while (started--)
		cm_parts[started].stop();
}

static int __init cm_module_init(void)
{
	size_t part;
	int ret;

	get_random_bytes(&cm_secret, sizeof(cm_secret));
	for (part = 0; part < ARRAY_SIZE(cm_parts); part++) {
		ret = cm_parts[part].start();
		if (ret) {
			cm_stop_parts(part);
			return ret;
		}
	}
	return 0;
}
module_init(cm_module_init);

static void __exit cm_module_exit(void)
{
	cm_stop_parts(ARRAY_SIZE(cm_parts));
}
module_exit(cm_module_exit);

MODULE_DESCRIPTION("InfiniBand Connection Manager, replacing the kernel's own");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION("1.0.0");
