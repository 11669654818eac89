/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Locks, outermost first:
 *   fabric_mutex    the adapter list, the tap, and a packet's whole journey
 *   adapter->lock   that adapter's queues
 * A port's configuration is written under both and read under either.
 */
#ifndef FABRIC_PRIV_H
#define FABRIC_PRIV_H

#include "fabric.h"

#define FABRIC_MAX_SGE 2

struct fabric_qp;

struct fabric_port_priv {
	struct fabric_port port;
	struct fabric_qp *qp1;
	u32 capabilities;
	bool withhold;
};

struct fabric_adapter {
	struct ib_device device;
	struct list_head node;
	spinlock_t lock;	/* see above */
	bool opa;
	bool leaving;
	u32 last_qpn;
	struct list_head qps;
	struct fabric_port_priv ports[FABRIC_PORTS];
	struct dentry *debugfs;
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

static inline struct fabric_port_priv *to_priv(struct fabric_port *port)
{
	return container_of(port, struct fabric_port_priv, port);
}

static inline u32 fabric_path_mask(const struct fabric_port *port)
{
	return BIT(port->config.lmc) - 1;
}

/* fabric_adapter.c */
int fabric_plug(unsigned int which);
int fabric_unplug(unsigned int which);

/* fabric_queues.c */
extern const struct ib_device_ops fabric_queue_ops;
enum fabric_fate fabric_receive(struct fabric_port *port,
				const struct fabric_packet *packet,
				u16 pkey_index);

/* fabric_wire.c */
enum ib_wc_status fabric_transmit(struct fabric_port *from,
				  struct fabric_packet *packet);
void fabric_discard_delayed(void);

/* fabric_strict.c */
int fabric_strict_init(void);
void fabric_strict_exit(void);
void fabric_report(enum fabric_violation violation);
void fabric_might_sleep(void);
void fabric_borrow(struct fabric_loan *loan, const struct ib_send_wr *wr);
void fabric_give_back(struct fabric_loan *loan);

/* fabric_debugfs.c */
void fabric_debugfs_init(void);
void fabric_debugfs_exit(void);
void fabric_debugfs_add(struct fabric_adapter *adapter);
void fabric_capture(const struct fabric_port *from,
		    const struct fabric_packet *packet);

#endif /* FABRIC_PRIV_H */
