/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the kit's files share, and what they need from the world that they run in. */
#ifndef KIT_H
#define KIT_H

#include "timeline.h"

/*
 * The world is on_fabric.c or ../on_fake_clock/world/. It also has timeline.h's
 * clock, parameters and counters, and fabric.h's adapters, tap and injection.
 */
void world_notice_activity(void);
void world_fall_idle(void);
void world_prepare(struct end *client);
/* Once the ids and adapters have gone */
void world_end(void);

/* Stock lacks these, and the kit must load on it. */
extern typeof(ib_send_cm_lap) ib_send_cm_lap __weak;
extern typeof(ib_send_cm_apr) ib_send_cm_apr __weak;

/* Guards the lists of packets, rules, ends and events. */
extern spinlock_t kit_lock;

/* checks.c. This fails the test, and goes on. */
__printf(1, 2) void kit_fail(const char *format, ...);

/* ports.c */
void kit_remove_adapters(void);

/* packets.c, ends.c. They take what the test has not, and may @report each. */
void kit_start_packets(bool compare_headers);
void kit_take_packets(bool report);
void kit_take_repeats(bool report);
void kit_take_events(bool report);
void kit_destroy_ends(void);

/* fields.c */
const char *message_name(enum message type);
void transcribe_body(const struct fabric_packet *packet);

/* sysfs.c */
int kit_sysfs_init(void);
void kit_sysfs_exit(void);
void kit_restore_parameters(void);

/* transcript.c */
int kit_transcript_init(void);
void kit_transcript_exit(void);
void transcribe_test(const char *name);
__printf(1, 2) void transcribe(const char *format, ...);
void transcribe_bytes(const char *name, const void *bytes, size_t size);
void transcribe_random(const char *name, u64 value);
void transcribe_packet(const struct fabric_packet *packet);
void transcribe_event(const struct event *event);
void transcribe_qp(const struct end *end, enum ib_qp_state state,
		   const struct qp_setup *setup);
const char *event_name(enum ib_cm_event_type type);

#endif /* KIT_H */
