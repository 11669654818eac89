// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A port's agent in ib_mad, and the references to its device. */
#include "handle.h"
#include "rx.h"
#include "send.h"

void cm_device_put(struct cm_device *dev)
{
	if (refcount_dec_and_test(&dev->refs))
		kvfree_rcu(dev, rcu);
}

/* Holds off the device's removal until cm_device_leave(). */
int cm_device_enter(struct cm_device *dev)
{
	down_read(&dev->calls);
	if (!dev->removed)
		return 0;
	up_read(&dev->calls);
	return -EINVAL;
}

void cm_device_leave(struct cm_device *dev)
{
	up_read(&dev->calls);
}

/* On RoCE the MTU is the interface's, and no event tells of a change. */
static void cm_port_learn_mtu(struct cm_port *port)
{
	struct ib_port_attr attr;

	if (!port->roce)
		WRITE_ONCE(port->mtu, ib_query_port(port->dev->ib, port->num, &attr) ? 0 :
				      attr.active_mtu);
}

/* Packets may come before this returns. */
int cm_port_start(struct cm_port *port, const struct cm_port_ops *ops)
{
	struct ib_mad_reg_req methods = {
		.mgmt_class = IB_MGMT_CLASS_CM,
		.mgmt_class_version = CM_CLASS_VERSION,
	};
	struct ib_mad_agent *agent;
	int ret;

	port->ops = ops;
	cm_port_learn_mtu(port);
	spin_lock_init(&port->probe_turns.lock);
	cm_handles_start(port);
	ret = cm_peers_start(port);
	if (ret)
		return ret;

	__set_bit(IB_MGMT_METHOD_SEND, methods.method_mask);
	__set_bit(IB_MGMT_METHOD_GET, methods.method_mask);
	agent = ib_register_mad_agent(port->dev->ib, port->num, IB_QPT_GSI,
				      &methods, 0, cm_send_done, cm_rx_done,
				      port, 0);
	if (IS_ERR(agent)) {
		cm_peers_stop(port);
		return PTR_ERR(agent);
	}
	port->hi_tid = agent->hi_tid;
	/* Pairs with cm_device_port(). */
	smp_store_release(&port->agent, agent);
	return 0;
}

/* The device is marked as removed, and no id has a path on the port. */
void cm_port_stop(struct cm_port *port)
{
	cm_peers_stop(port);
	/* This waits for the send buffers, which hold the last handles. */
	ib_unregister_mad_agent(port->agent);
	cm_handles_stop(port);
}

/* Its state, its LID or one of its tables has changed. This sleeps. */
void cm_port_changed(struct cm_port *port)
{
	atomic_inc(&port->pkey_epoch);
	cm_handles_outdate();
	cm_port_learn_mtu(port);
}

/*
 * A failed send puts rxe's QP1 in the error state, from which ib_mad has no way back.
 * An adapter's goes on, and asking it would cost a firmware command. The rxe of 6.1
 * does not show that state, and only fails each later send. This sleeps.
 */
bool cm_port_has_stopped(struct cm_port *port)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr = {};

	return port->rxe && (READ_ONCE(port->send_failed) ||
			     (!ib_query_qp(port->agent->qp, &attr, IB_QP_STATE, &init) &&
			      attr.qp_state == IB_QPS_ERR));
}
