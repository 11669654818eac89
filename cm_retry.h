/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* When to resend and when to give up. Only arithmetic; times are in ms. */
#ifndef CM_RETRY_H
#define CM_RETRY_H

#include <linux/minmax.h>
#include <linux/types.h>

#define CM_EARLY_MIN_MS		20
#define CM_EARLY_MAX_MS		200
#define CM_EARLY_RESENDS	3

/* The longest time that a 5-bit code can name */
#define CM_TIME_MAX_MS		BIT(23)

/**
 * struct cm_retry - the schedule of one message
 * @interval: The time between sends that the connection's timers ask for.
 * @due: The time of the next resend, or of giving up. Like the next two, it
 *   counts from the first send.
 * @deadline: The earliest time to give up.
 * @patience: The time to give up on a peer that answers every send with an MRA.
 * @backoff: The wait before the next early resend, or 0 if there are no more.
 * @max_retries: The resends allowed.
 * @retries: The resends made.
 * @acked: An MRA has answered the latest send.
 */
struct cm_retry {
	u32 interval;
	u32 due;
	u32 deadline;
	u32 patience;
	u16 backoff;
	u8 max_retries;
	u8 retries;
	bool acked;
};

/* A peer's round trip. Updates are not locked: a lost one does no harm. */
struct cm_rtt {
	u16 smoothed_x8;
	u16 deviation_x4;
	u16 timeout;
};

/* A code of n means 4.096 us * 2^n. This rounds as stock does, 4.6 % short. */
static inline u32 cm_time_ms(u8 code)
{
	return 1U << (clamp_t(u8, code, 8, 31) - 8);
}

u8 cm_ack_timeout(u8 ack_delay, u8 packet_life_time);

void cm_retry_start(struct cm_retry *retry, u16 first_backoff);
void cm_retry_resent(struct cm_retry *retry, u32 elapsed);
void cm_retry_postpone(struct cm_retry *retry, u32 elapsed);
void cm_retry_acked(struct cm_retry *retry, u32 elapsed, u32 wait);

static inline bool cm_retry_exhausted(const struct cm_retry *retry)
{
	return retry->retries == retry->max_retries;
}

static inline bool cm_retry_is_early(const struct cm_retry *retry)
{
	return retry->backoff;
}

u16 cm_rtt_timeout(const struct cm_rtt *rtt);
void cm_rtt_answered(struct cm_rtt *rtt, const struct cm_retry *retry,
		     u32 elapsed);

#endif /* CM_RETRY_H */
