// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The schedule of resends, for every setting of the timers. */
#include "timeline.h"

static void check_schedule(u32 interval, u8 max_retries, u16 backoff)
{
	struct cm_retry retry = { .interval = interval, .max_retries = max_retries };
	unsigned int early = 0, resends = 0;
	u32 last = 0;

	cm_retry_start(&retry, backoff);
	if (backoff && max_retries > 1)
		TRUE(retry.due <= SOON_MS);
	while (!cm_retry_exhausted(&retry)) {
		TRUE(retry.due > last);
		last = retry.due;
		resends++;
		early += last < interval;
		if (!backoff)
			EQ(last, resends * interval);
		cm_retry_resent(&retry, last);
	}
	EQ(resends, max_retries);
	TRUE(early <= CM_EARLY_RESENDS);
	EQ(last, max_retries * interval);
	EQ(retry.due, (max_retries + 1) * interval);
}

static void the_last_resend_and_the_error_come_when_stocks_do(struct kunit *test)
{
	static const u16 backoffs[] = { 0, CM_EARLY_MIN_MS, 77, CM_EARLY_MAX_MS };
	unsigned int code, retries, i;

	for (code = 8; code < 32; code++)
		for (retries = 0; retries <= 15; retries++)
			for (i = 0; i < ARRAY_SIZE(backoffs); i++)
				check_schedule(3 * cm_time_ms(code), retries, backoffs[i]);
	check_schedule(CM_TIME_MAX_MS, U8_MAX, 0);
}

static void the_first_wait_follows_the_round_trip(struct kunit *test)
{
	struct cm_retry clean = {}, resent = { .retries = 1 };
	struct cm_rtt rtt = {};
	int i;

	EQ(cm_rtt_timeout(&rtt), CM_EARLY_MAX_MS);
	cm_rtt_answered(&rtt, &clean, 1);
	EQ(cm_rtt_timeout(&rtt), CM_EARLY_MIN_MS);
	cm_rtt_answered(&rtt, &resent, 1);
	EQ(cm_rtt_timeout(&rtt), 2 * CM_EARLY_MIN_MS);

	for (i = 0; i < 100; i++)
		cm_rtt_answered(&rtt, &clean, 60);
	TRUE(cm_rtt_timeout(&rtt) >= 60 && cm_rtt_timeout(&rtt) < 70);
	for (i = 0; i < 100; i++)
		cm_rtt_answered(&rtt, &clean, U32_MAX);
	EQ(cm_rtt_timeout(&rtt), CM_EARLY_MAX_MS);
}

static void time_codes_round_as_stocks(struct kunit *test)
{
	EQ(cm_time_ms(0), 1);
	EQ(cm_time_ms(8), 1);
	EQ(cm_time_ms(20), 4096);
	EQ(cm_time_ms(U8_MAX), CM_TIME_MAX_MS);
	EQ(cm_ack_timeout(15, 18), 19);
	EQ(cm_ack_timeout(15, 15), 17);
	EQ(cm_ack_timeout(15, 14), 16);
	EQ(cm_ack_timeout(15, 0), 15);
	EQ(cm_ack_timeout(31, 31), 31);
}

static struct kunit_case retry_cases[] = {
	KUNIT_CASE(the_last_resend_and_the_error_come_when_stocks_do),
	KUNIT_CASE(the_first_wait_follows_the_round_trip),
	KUNIT_CASE(time_codes_round_as_stocks),
	{}
};

static struct kunit_suite retry_suite = { .name = "cm_retry", .test_cases = retry_cases };
kunit_test_suite(retry_suite);
