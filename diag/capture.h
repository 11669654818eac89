/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Messages for `ibcm capture`. The layers have this through diag.h. */
#ifndef CM_CAPTURE_H
#define CM_CAPTURE_H

#include <linux/jump_label.h>

struct cm_peer;
struct cm_rx;
struct ib_mad;

DECLARE_STATIC_KEY_FALSE(cm_capture_key);

/* While nobody listens this is a no-op instruction. Ask before the next two. */
static __always_inline bool cm_captured(void)
{
	return static_branch_unlikely(&cm_capture_key);
}

void cm_capture_sent(struct cm_peer *peer, const struct ib_mad *msg, u8 sl, u16 pkey_index);
void cm_capture_received(const struct cm_rx *rx, bool is_short);

#endif /* CM_CAPTURE_H */
