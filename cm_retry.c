// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Stock resends at every interval, and gives up one interval after its last
 * resend. We keep its last resend and its error where they are, and move up to
 * three of the others to the start, where they mend a loss cheaply.
 */
#include <linux/random.h>

#include "cm_retry.h"

/* A round trip on the path plus the adapter's delay, all as time codes. */
u8 cm_ack_timeout(u8 ack_delay, u8 packet_life_time)
{
	int round_trip = packet_life_time + 1;
	int sum = max_t(int, round_trip, ack_delay);

	if (abs(round_trip - ack_delay) <= 1)
		sum++;
	return min(sum, 31);
}

static void cm_retry_plan(struct cm_retry *retry, u32 elapsed)
{
	u32 left = retry->max_retries - retry->retries;
	u32 last = retry->max_retries * retry->interval;
	u32 backoff = retry->backoff;

	if (backoff && left > 1 && retry->retries < CM_EARLY_RESENDS &&
	    elapsed + backoff + backoff / 8 < retry->interval) {
		retry->due = elapsed + backoff +
			     backoff * get_random_u8() / (8 * U8_MAX);
		return;
	}

	retry->backoff = 0;
	if (!left)
		retry->due = max(retry->deadline, elapsed + retry->interval);
	else if (left > 1 && elapsed < retry->interval)
		/* Keeping stock's first resend means never mending later. */
		retry->due = retry->interval;
	else
		retry->due = elapsed + max(retry->interval,
					   (last - min(last, elapsed)) / left);
}

/* A @first_backoff of 0 gives fixed intervals. */
void cm_retry_start(struct cm_retry *retry, u16 first_backoff)
{
	retry->deadline = (retry->max_retries + 1) * retry->interval;
	retry->patience = 0;
	retry->backoff = first_backoff;
	retry->retries = 0;
	retry->acked = false;
	cm_retry_plan(retry, 0);
}

/* Passes over an early resend without using it up. */
void cm_retry_postpone(struct cm_retry *retry, u32 elapsed)
{
	retry->backoff = min(retry->backoff * 2, U16_MAX);
	cm_retry_plan(retry, elapsed);
}

void cm_retry_resent(struct cm_retry *retry, u32 elapsed)
{
	retry->retries++;
	retry->acked = false;
	cm_retry_postpone(retry, elapsed);
}

/* An MRA has asked us to @wait. Each send earns the peer one such wait. */
void cm_retry_acked(struct cm_retry *retry, u32 elapsed, u32 wait)
{
	u32 stock_retries = min_t(u32, elapsed / retry->interval,
				  retry->max_retries);

	if (retry->acked)
		return;
	retry->acked = true;
	retry->backoff = 0;
	retry->deadline = max(retry->deadline, elapsed + wait);
	if (!retry->patience)
		retry->patience = elapsed +
			(retry->max_retries + 1 - stock_retries) * wait;

	if (cm_retry_exhausted(retry))
		retry->due = max(retry->deadline, retry->patience);
	else if (retry->retries && elapsed < retry->interval)
		/*
		 * An early resend may have drawn this MRA. Stock would not have
		 * seen it, and so would mend a lost answer at its first resend.
		 */
		cm_retry_plan(retry, elapsed);
	else
		retry->due = elapsed + wait;
}

u16 cm_rtt_timeout(const struct cm_rtt *rtt)
{
	return READ_ONCE(rtt->timeout) ?: CM_EARLY_MAX_MS;
}

/* The estimator of RFC 6298. Its samples include the peer's consumer. */
void cm_rtt_answered(struct cm_rtt *rtt, const struct cm_retry *retry,
		     u32 elapsed)
{
	int sample = min_t(u32, elapsed, CM_EARLY_MAX_MS);
	int smoothed = READ_ONCE(rtt->smoothed_x8);
	int deviation = READ_ONCE(rtt->deviation_x4);
	int timeout;

	if (retry->retries) {
		/* There is no telling which send was answered. */
		timeout = cm_rtt_timeout(rtt) * 2;
	} else {
		if (!READ_ONCE(rtt->timeout)) {
			smoothed = sample * 8;
			deviation = sample * 2;
		}
		deviation += abs(sample - smoothed / 8) - deviation / 4;
		smoothed += sample - smoothed / 8;
		WRITE_ONCE(rtt->smoothed_x8, smoothed);
		WRITE_ONCE(rtt->deviation_x4, deviation);
		timeout = smoothed / 8 + deviation;
	}
	WRITE_ONCE(rtt->timeout,
		   clamp(timeout, CM_EARLY_MIN_MS, CM_EARLY_MAX_MS));
}
