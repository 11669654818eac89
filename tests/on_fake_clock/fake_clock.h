/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The words that timelines are written in. Each test starts with a client on
 * host 0 and a listener on host 1, and ends with a check that nothing is left.
 */
#ifndef TIMELINE_H
#define TIMELINE_H

#include <kunit/test.h>
#include <kunit/test-bug.h>

#include "cm_device.h"
#include "sim.h"
#include "base/clock.h"
#include "base/names.h"
#include "conn/conn.h"
#include "conn/timer.h"
#include "diag/diag.h"

enum { CLIENT_HOST, SERVER_HOST, THIRD_HOST };

#define SERVICE		cpu_to_be64(0x1000000000000042ULL)
#define CLIENT_QPN	0x000111
#define SERVER_QPN	0x000222
#define CLIENT_PSN	0x00aaaa
#define SERVER_PSN	0x00bbbb

/* rdma_cm's timers, on a path whose packet life time is 16 */
#define RETRIES		15
#define REQ_MS		4608
#define REP_MS		4096
#define TIMEWAIT_MS	512
#define MRA_CODE	24
#define MRA_MS		(65536 + TIMEWAIT_MS)
/* The bound on the first resend */
#define SOON_MS		250
#define FOREVER_MS	(20 * MRA_MS)

#define NO_EVENT	(-1)

/* An event, with copies of what it points to */
struct seen {
	struct ib_cm_event event;
	struct sa_path_rec paths[2];
	u8 data[IB_CM_SIDR_REP_PRIVATE_DATA_SIZE / 2];
	u32 time;
};

/* A consumer. A listener's requests go to the first of its @children with no id. */
struct end {
	struct ib_cm_id *id;
	/* What the handler returns. A non-zero value is used once. */
	int verdict;
	struct end *children;
	unsigned int delivered, read;
	struct seen events[8];
};

#define SERVERS 3
extern struct end client, listener, third, servers[SERVERS];
#define server servers[0]

extern struct ib_cm_req_param req_param;
extern struct ib_cm_rep_param rep_param;
extern struct ib_cm_sidr_req_param sidr_req_param;
extern struct ib_cm_sidr_rep_param sidr_rep_param;
extern struct sa_path_rec primary_path, alternate_path;

/* The packet and the event that were last looked at */
extern struct sim_packet packet;
extern struct seen seen;

int timeline_begin(struct kunit *test);
void timeline_end(struct kunit *test);

#define TIMELINE_SUITE(suite_name, cases)				\
	static struct kunit_suite cases##_suite = {			\
		.name = suite_name, .init = timeline_begin,		\
		.exit = timeline_end, .test_cases = cases,		\
	};								\
	kunit_test_suite(cases##_suite)

int record_event(struct ib_cm_id *id, const struct ib_cm_event *event);
void create(struct end *end, int host);
void destroy(struct end *end);
void clear_stage(void);
void reset_stage_on(bool roce);
#define reset_stage() reset_stage_on(sim.roce)
#define move_to_roce() reset_stage_on(true)
struct sa_path_rec make_path(int from, int to, int port);
void deliver(const struct sim_packet *what);
void deliver_all(void);
int next_packet(void);
int await_packet(u32 limit_ms);
int next_event(struct end *end);
int await_event(struct end *end, u32 limit_ms);
struct cm_port *first_port(int host);
unsigned long count_refusals(int host, enum cm_reason reason);
unsigned long count_messages(int host, enum cm_counter_group group,
			     enum cm_msg_type type);
struct end *reach(enum cm_state state);
const void *every_live_state(const void *previous, char *description);

static inline enum cm_state state_of(struct end *end)
{
	return to_cm_id(end->id)->state;
}

static inline u32 number_of(struct end *end)
{
	return be32_to_cpu(end->id->local_id);
}

#define EQ(got, want)	KUNIT_ASSERT_EQ(kunit_get_current_test(), got, want)
#define TRUE(fact)	KUNIT_ASSERT_TRUE(kunit_get_current_test(), fact)
#define OK(call)	EQ(call, 0)
#define FIELD(name, want) EQ(CM_GET(name, &packet.msg), want)
#define SAME(got, want, size) \
	KUNIT_ASSERT_MEMEQ(kunit_get_current_test(), got, want, size)

/* The next packet is of this type. It goes no further unless it is delivered. */
#define SENT(type)		EQ(next_packet(), CM_MSG_##type)
#define LOSE(type)		SENT(type)
#define SENT_WITHIN(ms, type)	EQ(await_packet(ms), CM_MSG_##type)
#define NOTHING_SENT()		SENT(NONE)
#define SILENT_FOR(ms)		SENT_WITHIN(ms, NONE)
#define DELIVER(type)		do { SENT(type); deliver(&packet); } while (0)

#define EVENT(end, type)	EQ(next_event(&(end)), IB_CM_##type)
#define EVENT_WITHIN(ms, end, type) EQ(await_event(&(end), ms), IB_CM_##type)
#define QUIET(end)		EQ(next_event(&(end)), NO_EVENT)
#define STATE(end, name)	EQ(state_of(&(end)), CM_##name)
#define REFUSALS(host, reason, count) \
	EQ(count_refusals(host, CM_REASON_##reason), count)

#endif /* TIMELINE_H */
