/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The soak: random consumers on a fabric that is randomly broken. */
#ifndef SOAK_H
#define SOAK_H

#include <linux/seq_file.h>

#include "../kit/timeline.h"

#define SOAK_HOSTS	4
#define SOAK_PORTS	(SOAK_HOSTS * FABRIC_PORTS)
#define SOAK_SLOTS	48

/* Calls hold @lock for reading, and so do run side by side on one id. */
struct soak_slot {
	struct rw_semaphore lock;
	struct soak_end *end;
};

/**
 * struct soak_host - a standard adapter and its ids, which outlive it
 * @plugged: Guards @adapter, which only the thread that makes faults changes.
 * @adapter: NULL while it is unplugged.
 * @slots: The ids.
 */
struct soak_host {
	struct rw_semaphore plugged;
	struct fabric_adapter *adapter;
	struct soak_slot slots[SOAK_SLOTS];
};

extern struct soak_host soak_hosts[SOAK_HOSTS];
extern struct sa_path_rec soak_paths[SOAK_PORTS][SOAK_PORTS];

u32 soak_below(u32 limit);

static inline bool soak_chance(u32 percent)
{
	return soak_below(100) < percent;
}

void soak_use_an_id(void);
bool soak_ids_have_settled(void);
void soak_destroy_ids(void);
void soak_show_events(struct seq_file *file);

#endif /* SOAK_H */
