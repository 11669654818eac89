// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The schedule of resends, for every setting of the timers. */
#include "../fake_clock.h"

SUITE(retry, with_defaults);

static void check_schedule(u32 interval, u8 max_retries, u16 backoff)
{
	struct cm_retry retry = { .interval = interval, .max_retries = max_retries };
	unsigned int copies = 0, retries = 0;
	u32 last = 0;

	cm_retry_start(&retry, 0);
	cm_retry_first_left(&retry, backoff);
	for (cm_retry_plan_early(&retry, 0); retry.early; cm_retry_plan_early(&retry, last)) {
		u32 wait = backoff << copies++;

		expect_true(retry.early >= last + wait && retry.early <= last + wait + wait / 8);
		last = retry.early;
		expect_true(last < interval && !retry.owed);
		cm_retry_take_early(&retry);
	}
	if (!backoff || !max_retries)
		expect_eq(copies, 0);
	else if (interval > 8 * backoff)
		expect_eq(copies, CM_EARLY_COPIES);

	while (!cm_retry_exhausted(&retry)) {
		expect_eq(retry.due, ++retries * interval);
		cm_retry_resent(&retry, retry.due);
		cm_retry_plan_early(&retry, retries * interval);
		expect_eq(retry.early, 0);
	}
	expect_eq(retries, max_retries);
	expect_eq(retry.due, (max_retries + 1) * interval);
}

TEST(every_retry_and_the_error_come_when_stocks_do)
{
	static const u16 backoffs[] = { 0, CM_EARLY_MIN_MS, 77, CM_EARLY_FIRST_MS, U16_MAX };
	unsigned int code, retries, i;

	for (code = 8; code < 32; code++)
		for (retries = 0; retries <= 15; retries++)
			for (i = 0; i < ARRAY_SIZE(backoffs); i++)
				check_schedule(3 * cm_time_ms(code), retries, backoffs[i]);
	check_schedule(CM_TIME_MAX_MS, U8_MAX, 0);
}

/* Plays an exchange whose answer takes @ms. Returns true if that drew a copy. */
static bool exchange(struct cm_rtt *rtt, u32 *now, u32 ms)
{
	struct cm_retry retry = { .backoff = cm_rtt_timeout(rtt) };

	retry.copies = retry.backoff <= ms;
	*now += ms;
	cm_rtt_answered(rtt, &retry, ms, *now);
	return retry.copies;
}

TEST(the_first_wait_follows_the_round_trip)
{
	static const u32 round_trips[] = { 1, 60, 300, 2000, 1 };
	struct cm_rtt rtt = {};
	u32 now = 0;

	expect_eq(cm_rtt_timeout(&rtt), CM_EARLY_FIRST_MS);
	for (int path = 0; path < ARRAY_SIZE(round_trips); path++) {
		u32 ms = round_trips[path];

		for (int i = 0; i < 100; i++)
			expect_true(!exchange(&rtt, &now, ms) || i < 10);
		expect_true(cm_rtt_timeout(&rtt) <= max_t(u32, CM_EARLY_MIN_MS, ms * 3 / 2));
	}
}

TEST(a_queue_at_the_consumer_is_not_a_long_path)
{
	struct cm_retry clean = {};
	struct cm_rtt rtt = {};
	u32 ms;

	/* All were asked at once, and are answered in turn. */
	for (ms = 1; ms < CM_RTT_FLOOR_MS; ms++)
		cm_rtt_answered(&rtt, &clean, ms, ms);
	expect_eq(cm_rtt_timeout(&rtt), CM_EARLY_FIRST_MS);
}

TEST(time_codes_round_as_stocks)
{
	expect_eq(cm_time_ms(0), 1);
	expect_eq(cm_time_ms(8), 1);
	expect_eq(cm_time_ms(20), 4096);
	expect_eq(cm_time_ms(U8_MAX), CM_TIME_MAX_MS);
	expect_eq(cm_ack_timeout(15, 18), 19);
	expect_eq(cm_ack_timeout(15, 15), 17);
	expect_eq(cm_ack_timeout(15, 14), 16);
	expect_eq(cm_ack_timeout(15, 0), 15);
	expect_eq(cm_ack_timeout(31, 31), 31);
}
