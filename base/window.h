/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How many requests to one peer may be unanswered. Only arithmetic; times are in ms. */
#ifndef CM_WINDOW_H
#define CM_WINDOW_H

#include <linux/types.h>

/* The silence after which more may go: at the start of a burst, and once it is answered */
#define CM_WINDOW_FIRST_MS	50
#define CM_WINDOW_PAUSE_MS	200

/**
 * struct cm_window - a peer's window
 * @sent: The number of the next request.
 * @answered: Those before this one have left the peer's receive queue.
 * @recovered: The loss of one before this has been seen to.
 * @size: How far @sent may be ahead of @answered.
 * @target: How many of those may be waiting at the peer. The rest are on the path.
 * @credit: The answers since @target last grew.
 * @unheard: Those from this one on have been sent since the latest answer.
 * @quickest: The time of this burst's quickest answer; U32_MAX before the first.
 * @since: When the present silence began.
 * @last_sent: When the latest request was sent.
 */
struct cm_window {
	u32 sent;
	u32 answered;
	u32 recovered;
	u32 size;
	u32 target;
	u32 credit;
	u32 unheard;
	u32 quickest;
	u32 since;
	u32 last_sent;
};

/* In these, @backed_up says that requests are waiting for room. */
void cm_window_restart(struct cm_window *window, u32 now);
u32 cm_window_age(struct cm_window *window, u32 now, bool backed_up);
u32 cm_window_send(struct cm_window *window, u32 now);
void cm_window_answer(struct cm_window *window, u32 number, u32 elapsed, bool resent,
		      u32 now, bool backed_up);

/* Negative if more are unanswered than it now allows */
static inline s32 cm_window_room(const struct cm_window *window)
{
	return window->size - (window->sent - window->answered);
}

#endif /* CM_WINDOW_H */
