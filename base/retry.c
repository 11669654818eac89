// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Stock retries at every interval, and gives up one interval after its last retry.
 * We do the same, and add a few early copies before the first retry.
 */
#include <linux/random.h>

#include "retry.h"

/* Slower answers count as this, so that every timeout fits its field. */
#define CM_RTT_MAX_MS 30000

/* A round trip on the path plus the adapter's delay, all as time codes. */
u8 cm_ack_timeout(u8 ack_delay, u8 packet_life_time)
{
	int round_trip = packet_life_time + 1;
	int sum = max_t(int, round_trip, ack_delay);

	if (abs(round_trip - ack_delay) <= 1)
		sum++;
	return min(sum, 31);
}

/* @spent is the part of the first interval that has passed before the message is sent. */
void cm_retry_start(struct cm_retry *retry, u32 spent)
{
	spent = min(spent, retry->interval - 1);
	*retry = (struct cm_retry){
		.interval = retry->interval,
		.max_retries = retry->max_retries,
		.due = retry->interval - spent,
		.deadline = (retry->max_retries + 1) * retry->interval - spent,
		.in_flight = true,
	};
}

/* The schedule starts anew from here. A @backoff of 0 means no early copies. */
void cm_retry_first_left(struct cm_retry *retry, u16 backoff)
{
	retry->left = true;
	retry->doublings = 0;
	retry->backoff = retry->max_retries && !retry->patience ? backoff : 0;
}

static void cm_retry_start_interval(struct cm_retry *retry, u32 elapsed)
{
	u32 first_interval = retry->deadline - retry->max_retries * retry->interval;

	retry->due = elapsed + (retry->retries ? retry->interval : first_interval);
	if (cm_retry_exhausted(retry))
		retry->due = max(retry->due, retry->deadline);
}

/* A send that is no early copy has left the port. */
void cm_retry_left(struct cm_retry *retry, u32 elapsed)
{
	retry->in_flight = false;
	if (!retry->acked)
		cm_retry_start_interval(retry, elapsed);
}

/* Sets the time of the next early copy, now that the last send is over. */
void cm_retry_plan_early(struct cm_retry *retry, u32 elapsed)
{
	u64 wait = retry->copies < CM_EARLY_COPIES ? retry->backoff : 0;

	if (retry->owed)
		wait = CM_EARLY_MIN_MS;
	if (!wait)
		return;
	wait <<= retry->doublings;
	wait += wait * get_random_u8() / (8 * 256);
	retry->early = elapsed + wait < retry->due ? elapsed + wait : 0;
}

/* What could not be posted draws no answer, so it is tried again soon. */
void cm_retry_unsent(struct cm_retry *retry, u32 elapsed, bool early)
{
	if (!early) {
		retry->in_flight = false;
		retry->owed = true;
	} else if (retry->copies) {
		retry->copies--;
	}
	cm_retry_plan_early(retry, elapsed);
}

/* Passes over an early copy without using it up. */
void cm_retry_postpone(struct cm_retry *retry, u32 elapsed)
{
	retry->early = 0;
	retry->doublings++;
	cm_retry_plan_early(retry, elapsed);
}

/* The early copy is being sent, or the send that was owed in its place. */
void cm_retry_take_early(struct cm_retry *retry)
{
	retry->early = 0;
	retry->doublings++;
	retry->copies += !retry->owed;
	retry->in_flight = retry->owed;
	retry->owed = false;
}

void cm_retry_stop_early(struct cm_retry *retry)
{
	retry->early = 0;
	retry->backoff = 0;
	retry->owed = false;
}

void cm_retry_resent(struct cm_retry *retry, u32 elapsed)
{
	cm_retry_stop_early(retry);
	retry->retries++;
	retry->doublings = 0;
	retry->acked = false;
	retry->in_flight = true;
	cm_retry_start_interval(retry, elapsed);
}

/* An MRA has asked us to @wait. Each retry earns the peer one such wait. */
void cm_retry_acked(struct cm_retry *retry, u32 elapsed, u32 wait)
{
	if (retry->acked)
		return;
	retry->acked = true;
	cm_retry_stop_early(retry);
	retry->deadline = max(retry->deadline, elapsed + wait);
	if (!retry->patience)
		retry->patience = elapsed + (retry->max_retries + 1 - retry->retries) * wait;

	/*
	 * Stock would not have drawn an MRA with an early copy, and so would mend a
	 * lost answer with its first retry. That retry stays where it is.
	 */
	if (cm_retry_exhausted(retry))
		retry->due = max(retry->deadline, retry->patience);
	else if (!cm_retry_copied_early(retry))
		retry->due = elapsed + wait;
}

/* @rtt is all zeros. */
void cm_rtt_init(struct cm_rtt *rtt, u32 now)
{
	rtt->answer_time = now;
	rtt->newest_answered = now;
}

/* A client may make all its requests before it looks at an answer. */
void cm_rtt_asked(struct cm_rtt *rtt, u32 now)
{
	WRITE_ONCE(rtt->answer_time, now);
}

u16 cm_rtt_timeout(const struct cm_rtt *rtt)
{
	return READ_ONCE(rtt->timeout) ?: CM_EARLY_FIRST_MS;
}

/*
 * The time of the planned early copy of a message that left at @sent. While the peer
 * answers only older messages, this one is in its queue, and a copy would add to that.
 */
u32 cm_rtt_early_time(const struct cm_rtt *rtt, const struct cm_retry *retry, u32 sent)
{
	s32 answered = READ_ONCE(rtt->answer_time) - sent;
	bool overtaken = (s32)(READ_ONCE(rtt->newest_answered) - sent) > 0;

	if (retry->owed || answered <= 0 || overtaken)
		return retry->early;
	return min(max_t(u32, retry->early, answered + retry->backoff), retry->due);
}

/*
 * An answer's time includes the peer's consumer, and a queue at that consumer is no
 * reason to mend a loss slowly. Only if all recent answers were slow is it the path.
 */
static int cm_rtt_ceiling(struct cm_rtt *rtt, int sample, u32 now)
{
	if (!READ_ONCE(rtt->timeout) || sample <= READ_ONCE(rtt->floor) ||
	    now - READ_ONCE(rtt->floor_time) > CM_RTT_FLOOR_MS) {
		WRITE_ONCE(rtt->floor, sample);
		WRITE_ONCE(rtt->floor_time, now);
	}
	return max(CM_EARLY_FIRST_MS, READ_ONCE(rtt->floor) * 3 / 2);
}

/* The estimator of RFC 6298, with a margin for a path that hardly varies */
static int cm_rtt_estimate(struct cm_rtt *rtt, int sample)
{
	int smoothed = READ_ONCE(rtt->smoothed_x8);
	int deviation = READ_ONCE(rtt->deviation_x4);

	if (!smoothed) {
		smoothed = sample * 8;
		deviation = sample * 2;
	}
	deviation += abs(sample - smoothed / 8) - deviation / 4;
	smoothed += sample - smoothed / 8;
	WRITE_ONCE(rtt->smoothed_x8, smoothed);
	WRITE_ONCE(rtt->deviation_x4, deviation);
	return smoothed / 8 + max(deviation, smoothed / 8 / 4);
}

void cm_rtt_answered(struct cm_rtt *rtt, const struct cm_retry *retry,
		     u32 elapsed, u32 now)
{
	int sample = min_t(u32, elapsed, CM_RTT_MAX_MS);
	int ceiling, timeout;

	WRITE_ONCE(rtt->answer_time, now);
	if (elapsed < now - READ_ONCE(rtt->newest_answered))
		WRITE_ONCE(rtt->newest_answered, now - elapsed);

	/* After a retry or an MRA, the time says nothing about the path. */
	if (retry->retries || retry->patience)
		return;
	ceiling = cm_rtt_ceiling(rtt, sample, now);
	if (retry->copies)
		/* Any of the sends may have been answered, so go up only by steps. */
		timeout = max_t(int, cm_rtt_timeout(rtt),
				min(sample * 5 / 4, retry->backoff * 2));
	else
		timeout = cm_rtt_estimate(rtt, min(sample, ceiling));
	WRITE_ONCE(rtt->timeout, clamp(timeout, CM_EARLY_MIN_MS, ceiling));
}
