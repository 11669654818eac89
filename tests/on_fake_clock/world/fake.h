/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A world for the CM to run in, on the test's own thread. Work runs and packets arrive
 * only while the test expects something, and every run is the same.
 *
 * Its adapters are the fabric's standard ones, each port with one GID. The Ethernet ones
 * speak RoCE v1. They all share the one CM, as the adapters of a real machine do.
 */
#ifndef FAKE_H
#define FAKE_H

#include <linux/rhashtable.h>

#include "../../kit/kit.h"

struct fake {
	/* For adapters that are added: a mask of ports with no CM */
	unsigned int plain_ports;
	int post_error;
	/* The one QP that a process has, or 0 */
	u32 users_qpn;
	/* See fake_take_addresses(). */
	bool addresses_gone;
	/* What the CM has from ib_core and has not given back */
	int send_buffers, recv_buffers, handles, gid_refs;
	int handles_made;
};

extern struct fake fake;

struct fake_port {
	struct fabric_port port;
	struct ib_mad_agent agent;
	struct ib_gid_attr gid;
	struct ib_qp qp;
	struct ib_pd pd;
	const struct attribute_group **groups;
	/* Nothing leaves meanwhile. */
	bool withhold;
};

struct fabric_adapter {
	struct ib_device ib;
	struct list_head node;
	struct ib_port_data port_data[FABRIC_PORTS + 1];
	struct fake_port ports[FABRIC_PORTS + 1];
};

static inline struct fake_port *fake_port(struct ib_device *ib, u32 num)
{
	return &fabric_adapter_of(ib)->ports[num];
}

/* Deletes each RoCE port's GID entry, though it may be held, or puts it back. */
void fake_take_addresses(bool gone);

/* Shows a packet to the tap. */
struct fabric_verdict fake_judge(struct fabric_port *from, struct fabric_packet *packet);
/* Completes the oldest send, and carries its packet. Returns false if there is none. */
bool fake_send_one(void);

/* The CM's hash tables, but for those of its devices and ports; NULL past the last. */
struct rhashtable *fake_table(unsigned int number);

/* The linker's --wrap gives these names. */
typeof(rhashtable_init_noprof) __wrap_rhashtable_init_noprof, __real_rhashtable_init_noprof;
typeof(rhltable_init_noprof) __wrap_rhltable_init_noprof, __real_rhltable_init_noprof;

#endif /* FAKE_H */
