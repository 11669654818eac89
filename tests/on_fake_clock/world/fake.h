/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A world for the CM to run in, on the test's own thread. Time passes, work runs
 * and packets arrive only when the test says so, and every run is the same.
 *
 * The world has three hosts, each an InfiniBand or RoCE v1 adapter with two ports.
 * They all share the one CM, as the adapters of a real machine do.
 */
#ifndef SIM_H
#define SIM_H

#include <linux/rhashtable.h>
#include <rdma/ib_cm_ext.h>

#define SIM_HOSTS	3
#define SIM_PORTS	2
#define SIM_ACK_DELAY	15
/* The second entry of every port's table; the first is the default. */
#define SIM_OTHER_PKEY	0x8001

#define SIM_LID(host, port)	(((host) + 1) << 4 | (port))
#define SIM_GUID(host)		(0x0002c90300001000ULL + (host))

struct sim_packet {
	struct ib_mad msg;
	u32 time;
	u32 qpn;
	u16 slid, dlid, pkey_index;
	u16 missing_bytes;
	bool grh;
};

struct sim {
	struct ib_device *hosts[SIM_HOSTS];
	/* For hosts that are added: their link, and a mask of ports with no CM */
	bool roce;
	unsigned int plain_ports;
	/* What posting returns, and then what the completion says */
	int post_error;
	enum ib_wc_status send_status;
	bool hold_completions;
	/* No GID table has its entry, but those that are held stay valid. */
	bool addresses_gone;
	/* What the CM has from ib_core and has not given back */
	int send_buffers, recv_buffers, handles, gid_refs;
	int handles_made;
};

extern struct sim sim;

union ib_gid sim_gid(int host, int port);
void sim_add_host(int host);
void sim_remove_host(int host);

/* The packets that were sent, oldest first. They go nowhere by themselves. */
bool sim_take(struct sim_packet *packet);
void sim_receive(const struct sim_packet *packet);
bool sim_complete_sends(void);

/* Runs all work and completions, and what they cause. */
void sim_settle(void);
void sim_pass(u32 ms);
/* Passes time up to the next timer; returns false if that is beyond @limit_ms. */
bool sim_pass_to_timer(u32 limit_ms);

/* The CM's hash tables, but for those of its ports; NULL past the last. */
struct rhashtable *sim_table(unsigned int number);

/* The linker's --wrap gives these names. */
typeof(rhashtable_init_noprof) __wrap_rhashtable_init_noprof, __real_rhashtable_init_noprof;
typeof(rhltable_init_noprof) __wrap_rhltable_init_noprof, __real_rhltable_init_noprof;

#endif /* SIM_H */
