/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What timelines on the fake clock know beyond the kit: exact times, and the CM's insides. */
#ifndef FAKE_CLOCK_H
#define FAKE_CLOCK_H

#include "cm_device.h"
#include "base/clock.h"
#include "base/names.h"
#include "conn/conn.h"
#include "conn/timer.h"
#include "world/fake.h"

/* Clients have rdma_cm's timers, on a path whose packet life time is 16. */
#define RETRIES		15
#define REQ_MS		4608
#define REP_MS		4096
#define SIDR_MS		1000
#define TIMEWAIT_MS	512
#define MRA_MS		(65536 + TIMEWAIT_MS)
/* The bound on the first early copy */
#define SOON_MS		250
#define FOREVER_MS	(20 * MRA_MS)

/* As deliver(), but what the packet causes waits for the next expectation. */
#define deliver_only(packet) fabric_inject(copy_of(packet))

#define state_of(end) (to_cm_id((end)->id)->state)
#define expect_state(end, wanted) (kit_settle(), expect_eq(state_of(end), wanted))
#define reach_on_roce(state) reach_from(client_of(EA1, EB1), listener_on(EB1), state)

static inline struct cm_port *cm_port_of(struct fabric_port *port)
{
	struct cm_device *dev = cm_device_find(port->device);

	cm_device_put(dev);
	return cm_device_port(dev, port->num);
}

/* A parameter for each state that a plain exchange can reach */
static inline const void *every_live_state(const void *previous, char *description)
{
	unsigned long state = (unsigned long)previous + 1;

	if (state == CM_HELD)
		return NULL;
	strscpy(description, cm_state_names[state], KUNIT_PARAM_DESC_SIZE);
	return (void *)state;
}

#endif /* FAKE_CLOCK_H */
