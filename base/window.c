// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A peer receives in order, so an answer shows that all earlier requests have left its
 * receive queue too. As in TCP Vegas, an answer's delay beyond the quickest shows how
 * many wait there, and the window keeps that number near a target. As in Reno, a loss
 * halves the target, and answers raise it slowly.
 *
 * Unlike TCP, silence opens the window: the server may be collecting its requests.
 */
#include <linux/math64.h>
#include <linux/minmax.h>

#include "limits.h"
#include "window.h"

/* Losses cut the target to this part of request_window, and no further. */
#define CM_WINDOW_MIN_FRACTION	8
#define CM_WINDOW_MAX		65536U

static u32 cm_window_limit(void)
{
	return min(CM_PARAM(request_window) ?: CM_WINDOW_MAX, CM_WINDOW_MAX);
}

static bool cm_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

/* A new burst begins, and what the last one showed is out of date. */
void cm_window_restart(struct cm_window *window, u32 now)
{
	window->target = cm_window_limit();
	window->unheard = window->sent;
	window->size = window->sent - window->answered + window->target;
	window->recovered = window->answered;
	window->quickest = U32_MAX;
	window->since = now;
}

static u32 cm_window_patience(const struct cm_window *window)
{
	return window->quickest == U32_MAX ? CM_WINDOW_FIRST_MS : CM_WINDOW_PAUSE_MS;
}

/* Opens the window if the peer has been silent. Returns the time until it next would. */
u32 cm_window_age(struct cm_window *window, u32 now, bool backed_up)
{
	u32 unheard = window->sent - window->unheard;

	if (now - window->since < cm_window_patience(window))
		return cm_window_patience(window) - (now - window->since);

	if (backed_up || now - window->last_sent < cm_window_patience(window)) {
		window->size = window->sent - window->answered +
			       clamp(unheard, cm_window_limit(), CM_WINDOW_MAX);
		window->since = now;
	} else {
		cm_window_restart(window, now);
	}
	return cm_window_patience(window);
}

/* Returns the request's number. */
u32 cm_window_send(struct cm_window *window, u32 now)
{
	if (window->sent == window->answered)
		window->since = now;
	window->last_sent = now;
	return window->sent++;
}

/* The size follows, by one for each answer. */
static void cm_window_lose(struct cm_window *window, u32 number)
{
	if (cm_before(number, window->recovered))
		return;
	window->recovered = window->sent;
	window->target = max3(window->target / 2, cm_window_limit() / CM_WINDOW_MIN_FRACTION, 1U);
	window->credit = 0;
}

/**
 * cm_window_answer - note an answer
 * @window: The window.
 * @number: The request's.
 * @elapsed: The time since that first left.
 * @resent: It was sent again, and the peer did not say that it had it already.
 * @now: The time.
 * @backed_up: Requests are waiting for room.
 */
void cm_window_answer(struct cm_window *window, u32 number, u32 elapsed, bool resent,
		      u32 now, bool backed_up)
{
	u32 on_path;

	window->quickest = min(window->quickest, elapsed);
	/* This makes no room, so it must not end a silence. */
	if (cm_before(number, window->answered)) {
		if (resent)
			cm_window_lose(window, number);
		return;
	}

	window->since = now;
	window->unheard = window->sent;

	/* Those that it has passed over are not on the path, and need no room. */
	if (window->size > window->target)
		window->size -= min(number - window->answered, window->size - window->target);
	window->answered = number + 1;

	on_path = div_u64((u64)window->size * window->quickest, elapsed ?: 1);
	if (window->size - on_path > window->target)
		window->size--;
	else if (window->size - on_path < window->target && backed_up)
		window->size++;
	if (++window->credit >= window->target) {
		window->credit = 0;
		window->target = min(window->target + 1, cm_window_limit());
	}
}
