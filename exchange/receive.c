// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds the id that a message is for, and the exchange that sees to it. */
#include "exchange.h"
#include "handshake.h"
#include "lap.h"

static void cm_recv_plain(struct cm_id *id, struct cm_rx *rx)
{
	struct cm_step step = { .rx = rx };

	spin_lock_irq(&id->lock);
	if (cm_step_classify(id, &step))
		cm_step(id, &step);
	spin_unlock_irq(&id->lock);
}

/* Whoever gives up may not know our id, and so names its own and its GUID. */
static u32 cm_recv_local_id(const struct cm_rx *rx)
{
	struct cm_seen *seen;
	u64 guid, key;

	if (!cm_msg_is_timeout_rej(rx->msg))
		return cm_msg_receiver_id(rx->msg);

	guid = get_unaligned_be64(CM_BYTES(REJ_ARI, rx->msg));
	key = cm_seen_key(&rx->source, guid, CM_GET(REJ_LOCAL_COMM_ID, rx->msg), false);
	seen = cm_seen_find(rx->port->dev, key);
	return seen && cm_seen_is_live(seen) ? READ_ONCE(seen->owner) : 0;
}

static void cm_recv_for_id(struct cm_rx *rx)
{
	struct cm_id *id;

	/* It may withdraw a request that has no id yet. */
	if (cm_msg_is_timeout_rej(rx->msg) && cm_rx_wait_behind_requests(rx))
		return;

	id = cm_id_find(cm_recv_local_id(rx));
	if (!id) {
		cm_refuse(rx, CM_REASON_UNKNOWN_ID);
		return;
	}
	if (rx->type == CM_MSG_REP)
		cm_recv_rep(id, rx);
	else if (rx->type == CM_MSG_LAP)
		cm_recv_lap(id, rx);
	else
		cm_recv_plain(id, rx);
	cm_id_put(id);
}

/* Context: Under RCU. It never sleeps. */
void cm_receive(struct cm_rx *rx)
{
	lockdep_assert(rcu_read_lock_held());
	if (rx->type == CM_MSG_REQ || rx->type == CM_MSG_SIDR_REQ)
		cm_recv_request(rx);
	else
		cm_recv_for_id(rx);
}
