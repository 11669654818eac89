// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A packet's journey: the tap, the switches, the router and the port's checks. */

#include <rdma/ib_cache.h>

#include "fabric_priv.h"

struct delayed_packet {
	struct delayed_work work;
	struct list_head node;
	struct fabric_packet packet;
};

static fabric_tap_fn tap;
static void *tap_context;
static LIST_HEAD(delayed_packets);

static bool has_lid(struct fabric_port *port, const struct fabric_packet *packet)
{
	return !port->netdev && port->config.subnet == packet->subnet &&
	       port->config.lid == (packet->dlid & ~fabric_path_mask(port)) &&
	       fabric_switch_forwards(packet, port);
}

static bool has_gid(struct fabric_port *port, const struct fabric_packet *packet)
{
	int i;

	if (port->netdev || rdma_is_zero_gid(&packet->dgid))
		return false;
	for (i = 0; i < FABRIC_GIDS; i++)
		if (!memcmp(&port->config.gids[i], &packet->dgid,
			    sizeof(packet->dgid)))
			return true;
	return false;
}

static bool takes_gid(struct fabric_port *port, const struct fabric_packet *packet)
{
	if (port->netdev)
		return fabric_has_roce_gid(port, packet);
	/* Any port may stand in for the subnet administrator. */
	return has_gid(port, packet) ||
	       (packet->dgid.global.subnet_prefix == port->config.gids[0].global.subnet_prefix &&
		packet->dgid.global.interface_id == cpu_to_be64(IB_SA_WELL_KNOWN_GUID));
}

static struct fabric_port *
find_port(bool (*owns)(struct fabric_port *port,
		       const struct fabric_packet *packet),
	  const struct fabric_packet *packet)
{
	struct fabric_adapter *adapter;
	int i;

	list_for_each_entry(adapter, &fabric_adapters, node)
		for (i = 0; i < FABRIC_PORTS; i++)
			if (owns(&adapter->ports[i].port, packet))
				return &adapter->ports[i].port;
	return NULL;
}

/*
 * The router writes a new LRH. It takes the SL from the traffic class and the
 * path bits from the flow label, so that neither need be the sender's.
 */
static enum fabric_fate route(struct fabric_packet *packet)
{
	struct fabric_port *to;

	if (!packet->has_grh)
		return FABRIC_NO_GRH;
	if (packet->hop_limit < 2)
		return FABRIC_HOP_LIMIT;
	to = find_port(has_gid, packet);
	if (!to)
		return FABRIC_NO_SUCH_GID;

	packet->hop_limit--;
	packet->subnet = to->config.subnet;
	packet->slid = FABRIC_ROUTER_LID(packet->subnet);
	packet->dlid = to->config.lid |
		       (packet->flow_label & fabric_path_mask(to));
	packet->sl = packet->traffic_class >> 4;
	return FABRIC_DELIVERED;
}

/* QP1 takes any of the port's partitions, but not limited to limited. */
static int match_pkey(const struct fabric_port *port, u16 pkey)
{
	for (int i = 0; i < FABRIC_PKEYS; i++)
		if (fabric_pkeys_match(port->config.pkeys[i], pkey))
			return i;
	return -ENOENT;
}

/* Takes a packet as far as the port that it is for, which it sets @to. */
enum fabric_fate fabric_carry(struct fabric_packet *packet, struct fabric_port **to)
{
	bool ethernet = packet->network != RDMA_NETWORK_IB;
	enum fabric_fate fate;

	lockdep_assert_held(&fabric_mutex);

	if (packet->dlid == FABRIC_ROUTER_LID(packet->subnet)) {
		fate = route(packet);
		if (fate != FABRIC_DELIVERED)
			return fate;
	}

	*to = find_port(ethernet ? fabric_has_mac : has_lid, packet);
	if (!*to)
		return ethernet ? FABRIC_NO_SUCH_MAC : FABRIC_NO_SUCH_LID;
	if (!fabric_is_up(*to))
		return FABRIC_PORT_DOWN;
	return packet->has_grh && !takes_gid(*to, packet) ? FABRIC_NO_SUCH_GID : FABRIC_DELIVERED;
}

static enum fabric_fate forward(struct fabric_packet *packet)
{
	struct fabric_port *to;
	enum fabric_fate fate = fabric_carry(packet, &to);
	int pkey_index;

	if (fate != FABRIC_DELIVERED)
		return fate;
	pkey_index = match_pkey(to, packet->pkey);
	if (pkey_index < 0) {
		atomic_inc(&to->stats.bad_pkeys);
		return FABRIC_BAD_PKEY;
	}
	return fabric_habits_receive(to, packet) ?: fabric_receive(to, packet, pkey_index);
}

enum fabric_fate fabric_inject(struct fabric_packet *packet)
{
	guard(mutex)(&fabric_mutex);
	return forward(packet);
}
EXPORT_SYMBOL_GPL(fabric_inject);

static void forward_delayed(struct work_struct *work)
{
	struct delayed_packet *delayed =
		container_of(work, struct delayed_packet, work.work);

	guard(mutex)(&fabric_mutex);
	forward(&delayed->packet);
	list_del(&delayed->node);
	kfree(delayed);
}

static void delay(const struct fabric_packet *packet, unsigned int ms)
{
	/* Failures injected into the allocator are meant for the CM. */
	struct delayed_packet *delayed =
		kmalloc(sizeof(*delayed), GFP_KERNEL | __GFP_NOFAIL);

	delayed->packet = *packet;
	list_add_tail(&delayed->node, &delayed_packets);
	INIT_DELAYED_WORK(&delayed->work, forward_delayed);
	queue_delayed_work(fabric_wq, &delayed->work, msecs_to_jiffies(ms));
}

/* For when no adapter is left: they fall due at once, and find nobody. */
void fabric_discard_delayed(void)
{
	struct delayed_packet *delayed;

	scoped_guard(mutex, &fabric_mutex)
		list_for_each_entry(delayed, &delayed_packets, node)
			if (cancel_delayed_work(&delayed->work))
				queue_delayed_work(fabric_wq, &delayed->work, 0);
	flush_workqueue(fabric_wq);
}

enum ib_wc_status fabric_transmit(struct fabric_port *from,
				  struct fabric_packet *packet)
{
	struct fabric_verdict verdict = { .copies = !fabric_loses(packet) };

	lockdep_assert_held(&fabric_mutex);

	/* A datagram's sender never learns that the link was down. */
	if (!fabric_is_up(from) || !fabric_habits_send(from, packet))
		return IB_WC_SUCCESS;

	atomic_inc(&from->stats.sent);
	fabric_capture(from, packet);
	if (tap)
		tap(tap_context, from, packet, &verdict);

	while (verdict.copies--) {
		struct fabric_packet copy = *packet;

		if (verdict.delay_ms)
			delay(&copy, verdict.delay_ms);
		else
			forward(&copy);
	}
	return verdict.status;
}

void fabric_set_tap(fabric_tap_fn new_tap, void *context)
{
	guard(mutex)(&fabric_mutex);
	tap = new_tap;
	tap_context = context;
}
EXPORT_SYMBOL_GPL(fabric_set_tap);

void fabric_flush(void)
{
	flush_workqueue(fabric_wq);
}
EXPORT_SYMBOL_GPL(fabric_flush);
