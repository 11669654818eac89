/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* When to resend and when to give up. Only arithmetic; times are in ms. */
#ifndef CM_RETRY_H
#define CM_RETRY_H

#include <linux/minmax.h>
#include <linux/types.h>

/* The least wait before an early copy, and the wait for a peer not yet measured */
#define CM_EARLY_MIN_MS		20
#define CM_EARLY_FIRST_MS	200
#define CM_EARLY_COPIES		3
/* For this long, a peer's quickest answer stands for its path. */
#define CM_RTT_FLOOR_MS		2000

/* The longest time that a 5-bit code can name */
#define CM_TIME_MAX_MS		BIT(23)

/**
 * struct cm_retry - the schedule of one message
 * @interval: The time between sends that the connection's timers ask for.
 * @due: The time of the next retry, or of giving up. Like the next three, it
 *   counts from when the message first left.
 * @early: The time of the next early copy, or 0.
 * @deadline: The earliest time to give up.
 * @patience: The time to give up on a peer that answers every send with an MRA;
 *   0 before the first MRA.
 * @backoff: The wait before the first early copy, or 0 if there are to be none.
 * @max_retries: The retries allowed.
 * @retries: The retries made. Early copies are not among them.
 * @doublings: How often the wait for an early copy has doubled.
 * @copies: The early copies sent.
 * @acked: An MRA has answered the latest send.
 * @in_flight: The latest send that is no early copy has yet to leave the port. As
 *   on stock, its interval starts only then.
 * @left: The message has left the port.
 * @owed: The next early copy stands in for a send that could not be posted.
 */
struct cm_retry {
	u32 interval;
	u32 due;
	u32 early;
	u32 deadline;
	u32 patience;
	u16 backoff;
	u8 max_retries;
	u8 retries;
	u8 doublings;
	u8 copies;
	bool acked:1;
	bool in_flight:1;
	bool left:1;
	bool owed:1;
};

/**
 * struct cm_rtt - a peer's round trip
 * @smoothed_x8: As in RFC 6298, times 8.
 * @deviation_x4: Likewise, times 4.
 * @answer_time: When its latest answer or new request came.
 * @newest_answered: When the newest message that it has answered left.
 * @floor_time: When @floor was seen.
 * @floor: The quickest of its recent answers.
 * @timeout: The wait before a first early copy; 0 before any answer.
 *
 * Updates are not locked: a lost one does no harm.
 */
struct cm_rtt {
	int smoothed_x8;
	int deviation_x4;
	u32 answer_time;
	u32 newest_answered;
	u32 floor_time;
	u16 floor;
	u16 timeout;
};

/* A code of n means 4.096 us * 2^n. This rounds as stock does, 4.6 % short. */
static inline u32 cm_time_ms(u8 code)
{
	return 1U << (clamp_t(u8, code, 8, 31) - 8);
}

u8 cm_ack_timeout(u8 ack_delay, u8 packet_life_time);

void cm_retry_start(struct cm_retry *retry, u32 spent);
void cm_retry_first_left(struct cm_retry *retry, u16 backoff);
void cm_retry_left(struct cm_retry *retry, u32 elapsed);
void cm_retry_plan_early(struct cm_retry *retry, u32 elapsed);
void cm_retry_unsent(struct cm_retry *retry, u32 elapsed, bool early);
void cm_retry_postpone(struct cm_retry *retry, u32 elapsed);
void cm_retry_take_early(struct cm_retry *retry);
void cm_retry_stop_early(struct cm_retry *retry);
void cm_retry_resent(struct cm_retry *retry, u32 elapsed);
void cm_retry_acked(struct cm_retry *retry, u32 elapsed, u32 wait);

static inline bool cm_retry_exhausted(const struct cm_retry *retry)
{
	return retry->retries == retry->max_retries;
}

/* Might an answer be one that only an early copy has drawn? */
static inline bool cm_retry_copied_early(const struct cm_retry *retry)
{
	return retry->copies && !retry->retries;
}

void cm_rtt_init(struct cm_rtt *rtt, u32 now);
void cm_rtt_asked(struct cm_rtt *rtt, u32 now);
u16 cm_rtt_timeout(const struct cm_rtt *rtt);
u32 cm_rtt_early_time(const struct cm_rtt *rtt, const struct cm_retry *retry, u32 sent);
void cm_rtt_answered(struct cm_rtt *rtt, const struct cm_retry *retry,
		     u32 elapsed, u32 now);

#endif /* CM_RETRY_H */
