/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef SCENE_PRIV_H
#define SCENE_PRIV_H

#include "scene.h"

/* Guards the lists of packets, rules, ends and events. */
extern spinlock_t scene_lock;
extern wait_queue_head_t scene_wait;
/* Counts packets and events, to tell when all is idle. */
extern atomic_t scene_activity;

/* scene_packets.c */
void scene_packets_start(bool compare_headers);
void scene_report_packets(void);

/* scene_fields.c */
const char *message_name(enum message type);
void transcribe_body(const struct fabric_packet *packet);

/* scene_ends.c */
void scene_destroy_ends(void);
void scene_report_events(void);

/* scene_sysfs.c */
int scene_sysfs_init(void);
void scene_sysfs_exit(void);
void scene_restore_parameters(void);

/* scene_transcript.c */
int scene_transcript_init(void);
void scene_transcript_exit(void);
void transcribe_test(const char *name);
__printf(1, 2) void transcribe(const char *format, ...);
void transcribe_bytes(const char *name, const void *bytes, size_t size);
void transcribe_random(const char *name, u64 value);
void transcribe_packet(const struct fabric_packet *packet);
void transcribe_event(const struct event *event);
void transcribe_qp(const struct end *end, enum ib_qp_state state,
		   const struct qp_setup *setup);
const char *event_name(enum ib_cm_event_type type);

#endif /* SCENE_PRIV_H */
