// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The window's arithmetic, against a peer that is only a queue at the end of a path. */
#include "../fake_clock.h"
#include "base/window.h"

SUITE(window_size, with_defaults);

#define REQUESTS 5000

struct outcome {
	u32 ms;
	u32 longest_queue;
};

/* The peer takes @per_10ms requests every 10 ms, and its answers take @path_ms. */
static struct outcome storm(u32 per_10ms, u32 path_ms)
{
	u32 *sent_at = kit_alloc(REQUESTS * sizeof(u32));
	u32 *taken_at = kit_alloc(REQUESTS * sizeof(u32));
	u32 sent = 0, taken = 0, answered = 0, now = 0, work = 0;
	struct cm_window window = { .sent = -100, .answered = -100, .recovered = -100 };
	struct outcome outcome = {};

	cm_window_restart(&window, now);
	for (; answered < REQUESTS; now++) {
		for (; answered < taken && now >= taken_at[answered] + path_ms; answered++)
			cm_window_answer(&window, answered - 100, now - sent_at[answered], false,
					 now, sent < REQUESTS);
		cm_window_age(&window, now, sent < REQUESTS);
		for (; sent < REQUESTS && cm_window_room(&window) > 0; sent++) {
			cm_window_send(&window, now);
			sent_at[sent] = now;
		}
		outcome.longest_queue = max(outcome.longest_queue, sent - taken);
		for (work = work % 10 + per_10ms; work >= 10 && taken < sent; work -= 10)
			taken_at[taken++] = now;
	}
	outcome.ms = now;
	return outcome;
}

/* The RTUs need as many of its 512 buffers again. */
TEST(a_slow_peer_is_kept_busy_and_not_overrun)
{
	for (u32 per_10ms = 1; per_10ms <= 256; per_10ms *= 4) {
		struct outcome outcome = storm(per_10ms, 1);

		KUNIT_EXPECT_LE(test, outcome.longest_queue, 256);
		KUNIT_EXPECT_LE(test, outcome.ms, REQUESTS * 10 / per_10ms + 10);
	}
}

TEST(a_long_path_is_filled)
{
	/* A fixed window would take 40 round trips. */
	KUNIT_EXPECT_LE(test, storm(1000, 30).ms, 10 * 30);
	KUNIT_EXPECT_LE(test, storm(1000, 300).ms, 3 * 300);
}

TEST(a_caller_that_is_slower_than_the_window_stays_free)
{
	struct cm_window window = {};
	u32 waited = 0;

	/* Ten requests in each ms, to a server that collects them */
	cm_window_restart(&window, 0);
	for (u32 now = 0; window.sent < REQUESTS; now++) {
		cm_window_age(&window, now, cm_window_room(&window) <= 0);
		waited += cm_window_room(&window) <= 0;
		for (int i = 0; i < 10 && cm_window_room(&window) > 0; i++)
			cm_window_send(&window, now);
	}
	KUNIT_EXPECT_LE(test, waited, 3 * CM_WINDOW_FIRST_MS);
}

TEST(a_loss_halves_the_target_once_and_answers_raise_it)
{
	struct cm_window window = {};

	cm_window_restart(&window, 0);
	for (int i = 0; i < 128; i++)
		cm_window_send(&window, 0);
	cm_window_answer(&window, 127, 1, false, 1, true);
	/* Overtaken, but not lost */
	cm_window_answer(&window, 0, 1, false, 1, true);
	expect_eq(window.target, 128);
	cm_window_answer(&window, 1, 20, true, 20, true);
	cm_window_answer(&window, 2, 20, true, 20, true);
	expect_eq(window.target, 64);

	for (int i = 0; i < 64; i++)
		cm_window_answer(&window, cm_window_send(&window, 20), 20, false, 40, true);
	expect_eq(window.target, 65);
	expect_true(window.size < 70);

	for (int i = 0; i < 10; i++) {
		u32 lost = cm_window_send(&window, 40);

		cm_window_answer(&window, cm_window_send(&window, 40), 1, false, 40, true);
		cm_window_answer(&window, lost, 20, true, 40, true);
	}
	expect_eq(window.target, 16);
}

TEST(what_a_dead_peer_never_answered_does_not_widen_the_window)
{
	struct cm_window window = {};
	u32 now = 0;

	cm_window_restart(&window, now);
	while (window.sent < REQUESTS) {
		now += cm_window_age(&window, now, true);
		while (cm_window_room(&window) > 0)
			cm_window_send(&window, now);
	}
	now += 100000;
	cm_window_age(&window, now, false);
	expect_eq(cm_window_room(&window), 128);
	cm_window_answer(&window, cm_window_send(&window, now), 1, false, now + 1, false);
	expect_eq(cm_window_room(&window), 128);
}
