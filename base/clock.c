// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The real clock. */
#include <linux/jiffies.h>

#include "clock.h"

u32 cm_now(void)
{
	return jiffies64_to_msecs(get_jiffies_64());
}

void cm_timer_arm(struct timer_list *timer, u32 delay_ms)
{
	mod_timer(timer, jiffies + msecs_to_jiffies(delay_ms));
}

void cm_timer_reduce(struct timer_list *timer, u32 delay_ms)
{
	timer_reduce(timer, jiffies + msecs_to_jiffies(delay_ms));
}

void cm_timer_stop(struct timer_list *timer)
{
	timer_delete(timer);
}

void cm_timer_shutdown(struct timer_list *timer)
{
	timer_shutdown_sync(timer);
}
