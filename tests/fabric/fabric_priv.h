/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Locks, outermost first:
 *   fabric_mutex    the adapter list, the tap, and a packet's whole journey
 *   adapter->lock   that adapter's queues, handles and Ethernet addresses
 * A port's configuration is written under both and read under either.
 */
#ifndef FABRIC_PRIV_H
#define FABRIC_PRIV_H

#include <linux/netdevice.h>
#include <rdma/ib_smi.h>

#include "fabric.h"

/* In a MAD, and in any other message */
#define FABRIC_MAX_SGE	2
#define FABRIC_DATA_SGE	20
#define FABRIC_MAX_WR	8192
#define FABRIC_READS	16
#define FABRIC_MR_PAGES	256
#define FABRIC_DMA_LKEY	0x100
/* For what hardware leaves undefined, so that it cannot pass for zeroes */
#define FABRIC_JUNK	0xa5

struct fabric_qp;

/* An entry of an Ethernet port's GID table */
struct fabric_address {
	union ib_gid gid;
	enum rdma_network_type network;
	u8 mac[ETH_ALEN];
	u16 vlan;
};

struct fabric_port_priv {
	struct fabric_port port;
	struct fabric_qp *mad_qps[2];
	/* What its subnet manager has set, under fabric_mutex and the adapter's lock */
	struct ib_port_info info;
	u32 capabilities;
	bool withhold;
	struct fabric_address addresses[FABRIC_ETHERNET_GIDS];
};

struct fabric_adapter {
	struct ib_device device;
	struct list_head node;
	spinlock_t lock;	/* see above */
	bool opa;
	unsigned int habits;
	bool leaving;
	u32 last_qpn;
	struct list_head qps;
	/* These three are under fabric_mutex. */
	struct list_head data_qps;
	struct list_head memberships;
	struct xarray regions;
	struct list_head handles;
	struct notifier_block neighbours;
	/* The proxy's, under fabric_mutex */
	struct list_head aliases;
	u32 next_alias;
	struct fabric_port_priv ports[FABRIC_PORTS];
	struct dentry *debugfs;
};

struct fabric_ah {
	struct ib_ah ah;
	struct list_head node;
	struct rdma_ah_attr attr;
	unsigned int posted;
	bool dead;
};

/* A send buffer that the adapter owns, and what it held when posted */
struct fabric_loan {
	struct hlist_node node;
	struct ib_sge sge[FABRIC_MAX_SGE];
	int num_sge;
	bool freed;
	u16 length;
	u8 bytes[IB_MGMT_MAD_SIZE];
};

extern struct mutex fabric_mutex;
extern struct list_head fabric_adapters;
extern struct workqueue_struct *fabric_wq;

static inline struct fabric_adapter *to_adapter(struct ib_device *device)
{
	return container_of(device, struct fabric_adapter, device);
}

#define to_ah(ptr) container_of(ptr, struct fabric_ah, ah)

static inline spinlock_t *lock_of(struct ib_device *device)
{
	return &to_adapter(device)->lock;
}

static inline bool fabric_is_managed(const struct fabric_port *port)
{
	return to_adapter(port->device)->habits & FABRIC_MANAGED;
}

static inline bool fabric_carries_mads(const struct ib_qp *qp)
{
	return qp->qp_type == IB_QPT_SMI || qp->qp_type == IB_QPT_GSI ||
	       qp->qp_type == FABRIC_QPT_SENDER;
}

/* Two limited members do not match. */
static inline bool fabric_pkeys_match(u16 a, u16 b)
{
	return FABRIC_LIMITED(a) && !FABRIC_LIMITED(a ^ b) && (a | b) & 0x8000;
}

static inline struct fabric_port_priv *to_priv(struct fabric_port *port)
{
	return container_of(port, struct fabric_port_priv, port);
}

static inline u32 fabric_path_mask(const struct fabric_port *port)
{
	return BIT(port->config.lmc) - 1;
}

static inline bool fabric_is_up(const struct fabric_port *port)
{
	return port->active && (!port->netdev || netif_running(port->netdev));
}

/* adapter.c */
int fabric_plug(unsigned int which, unsigned int habits);
int fabric_unplug(unsigned int which);
void fabric_dispatch(struct fabric_port *port, enum ib_event_type type);

/* agent.c */
extern const struct ib_device_ops fabric_agent_ops;
void fabric_agent_init(struct fabric_port *port);
void fabric_agent_query(struct fabric_port *port, struct ib_port_attr *attr);
void fabric_agent_set_link(struct fabric_port *port, bool up);

/* cq.c */
extern const struct ib_device_ops fabric_cq_ops;
void fabric_complete(struct ib_cq *cq, const struct ib_wc *wc);
void fabric_forget_completions(struct ib_cq *cq, struct ib_qp *qp);

/* headers.c */
void fabric_address_packet(struct fabric_packet *packet, const struct fabric_port *from,
			   const struct rdma_ah_attr *attr, u16 pkey_index);
void fabric_write_grh(union rdma_network_hdr *header, const struct fabric_packet *packet,
		      u16 length);

/* switch.c, under fabric_mutex */
void fabric_switch_init(void);
void fabric_switch_set_link(struct fabric_port *port, bool up);
void fabric_switch_take_smp(struct fabric_port *from, struct fabric_packet *packet);
bool fabric_switch_forwards(const struct fabric_packet *packet, const struct fabric_port *to);

/* memory.c, qp.c, receive.c and datagram.c */
extern const struct ib_device_ops fabric_memory_ops, fabric_qp_ops, fabric_srq_ops,
	fabric_multicast_ops;

/* ethernet.c */
extern const struct ib_device_ops fabric_ethernet_ops;
int fabric_attach_interface(struct fabric_port *port, const char *adapter_name);
void fabric_follow_interface(struct fabric_port *port, bool follow);
void fabric_remove_interfaces(void);
bool fabric_address_frame(struct fabric_port *from, const struct rdma_ah_attr *attr,
			  struct fabric_packet *packet);
bool fabric_has_mac(struct fabric_port *port, const struct fabric_packet *packet);
bool fabric_has_roce_gid(struct fabric_port *port, const struct fabric_packet *packet);

/* habits.c */
unsigned int fabric_habit_named(const char *name);
void fabric_habits_start(struct fabric_adapter *adapter);
void fabric_habits_stop(struct fabric_adapter *adapter);
int fabric_habits_add_handle(struct fabric_adapter *adapter, struct fabric_ah *ah);
bool fabric_habits_send(struct fabric_port *from, struct fabric_packet *packet);
enum fabric_fate fabric_habits_receive(struct fabric_port *to, struct fabric_packet *packet);
void fabric_habits_report(struct fabric_port *to, struct ib_wc *wc);

/* proxy.c */
bool fabric_proxy_out(struct fabric_adapter *adapter, struct fabric_packet *packet);
bool fabric_proxy_in(struct fabric_adapter *adapter, struct fabric_packet *packet);
void fabric_proxy_forget(struct fabric_adapter *adapter);

/* queues.c */
extern const struct ib_device_ops fabric_handle_ops, fabric_mad_qp_ops;
void fabric_retire_send(struct ib_qp *qp);
enum fabric_fate fabric_receive(struct fabric_port *port,
				const struct fabric_packet *packet,
				u16 pkey_index);

/* wire.c */
enum fabric_fate fabric_carry(struct fabric_packet *packet, struct fabric_port **to);
enum ib_wc_status fabric_transmit(struct fabric_port *from,
				  struct fabric_packet *packet);
void fabric_discard_delayed(void);

/* strict.c */
int fabric_strict_init(void);
void fabric_strict_exit(void);
void fabric_report(enum fabric_violation violation);
void fabric_might_sleep(void);
void fabric_borrow(struct fabric_loan *loan, const struct ib_send_wr *wr);
void fabric_give_back(struct fabric_loan *loan);

/* debugfs.c */
void fabric_debugfs_init(void);
void fabric_debugfs_exit(void);
void fabric_debugfs_add(struct fabric_adapter *adapter);
bool fabric_loses(const struct fabric_packet *packet);
void fabric_capture(const struct fabric_port *from,
		    const struct fabric_packet *packet);

#endif /* FABRIC_PRIV_H */
