/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The protocol's only source of time, so that tests can link another. */
#ifndef CM_CLOCK_H
#define CM_CLOCK_H

#include <linux/minmax.h>
#include <linux/timer.h>

/* Milliseconds. It wraps, so only differences mean anything. */
u32 cm_now(void);

/* What is left of a wait of @ms that began at @since */
static inline u32 cm_time_left(u32 ms, u32 since)
{
	return ms - min(ms, cm_now() - since);
}

/*
 * The kernel's timers fire in batches, up to an eighth late. One that is set to this
 * much of @ms, and then again for the rest, is on time.
 */
static inline u32 cm_never_late(u32 ms)
{
	return ms > 60 ? ms - ms / 8 : ms;
}

void cm_timer_arm(struct timer_list *timer, u32 delay_ms);
/* Leaves a timer that will fire sooner as it is. */
void cm_timer_reduce(struct timer_list *timer, u32 delay_ms);
void cm_timer_stop(struct timer_list *timer);
void cm_timer_shutdown(struct timer_list *timer);

#endif /* CM_CLOCK_H */
