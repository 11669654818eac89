/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The words that timelines are written in: make a call, expect a packet, let time
 * pass, expect an event. They mean the same on the software fabric, where they work
 * under either CM, and on the fake clock.
 *
 * Packets reach their ports by themselves, unless a rule says otherwise. A test stops
 * at its first failure. It also fails if it ends with a packet or an event that it did
 * not expect, other than a repeat or TIMEWAIT_EXIT. Its ids are then destroyed and its
 * adapters removed. Call the kit from the test's thread only.
 */
#ifndef TIMELINE_H
#define TIMELINE_H

#include <kunit/test.h>
#include <rdma/ib_cm_ext.h>

#include "../fabric/fabric.h"
#include "base/state.h"

/* Tests. Each file has one SUITE(), and then its TEST()s. */

/* A repeat has the MAD of an earlier packet. Without early copies, also its headers. */
int with_defaults(struct kunit *test);
int without_early_copies(struct kunit *test);
/* That, and allow_leftovers() */
int with_leftovers(struct kunit *test);
void kit_end(struct kunit *test);
/* Ends the timeline, whatever is left of it, and begins another. */
void begin_anew(void);

#define MAX_TESTS 32
void kit_add_test(struct kunit_case *cases, struct kunit_case new);

#define SUITE_WITH(suite, begin, end)					\
	static struct kunit_case cases[MAX_TESTS + 1];			\
	static struct kunit_suite suite##_suite = {			\
		.name = #suite, .init = begin, .exit = end,		\
		.test_cases = cases, .attr.speed = KUNIT_SPEED_SLOW,	\
	};								\
	kunit_test_suite(suite##_suite)
#define SUITE(suite, begin) SUITE_WITH(suite, begin, kit_end)

#define TEST_EACH(name, generator)						\
	static void name(struct kunit *test);					\
	static __attribute__((constructor)) void add_##name(void)		\
	{									\
		kit_add_test(cases, (struct kunit_case)KUNIT_CASE_PARAM(name, generator)); \
	}									\
	static void name(struct kunit *test)
#define TEST(name) TEST_EACH(name, NULL)

/* Zeroed, never NULL, and freed when the test ends. */
void *kit_alloc(size_t size);

/* Checks */

/* Makes a failure name the test's line, and not the kit's. */
void kit_at(const char *file, int line);
#define AT_THIS_LINE(call) (kit_at(__FILE__, __LINE__), call)

__printf(1, 2) void __noreturn kit_abort(const char *format, ...);
void kit_expect_eq(const char *what, u64 got, u64 wanted);
void kit_expect_bytes(const char *what, const void *got, const void *wanted, size_t size);
void kit_expect_call(const char *call, int got, int wanted);

#define expect_eq(got, wanted)	AT_THIS_LINE(kit_expect_eq(#got, got, wanted))
#define expect_true(condition)	AT_THIS_LINE(kit_expect_eq(#condition, !!(condition), true))
#define expect_bytes(got, wanted, size) AT_THIS_LINE(kit_expect_bytes(#got, got, wanted, size))
#define expect_gid(got, wanted)	expect_bytes(got, wanted, sizeof(union ib_gid))
/* For private data, which DATA() passes to a call as pointer and length */
#define expect_text(got, text)	expect_bytes(got, text, sizeof(text))
#define DATA(text)		(text), sizeof(text)
#define expect_call(call, wanted) AT_THIS_LINE(kit_expect_call(#call, call, wanted))
#define must(call)		expect_call(call, 0)

/*
 * Time. On the fabric, each expectation waits for so long that only a failing test
 * runs out of patience. The fake clock moves only by the words that take a time.
 */

extern const u32 patience_ms;
u32 now_ms(void);
void kit_settle(void);
bool kit_wait(u32 until_ms);

/* Lets time pass until the condition holds; gives false if @ms pass first. */
#define within_ms(ms, condition) ({			\
	u32 __until = now_ms() + (ms);			\
	bool __holds;					\
							\
	do {						\
		kit_settle();				\
		__holds = (condition);			\
	} while (!__holds && kit_wait(__until));	\
	__holds;					\
})
#define pass_ms(ms) ((void)within_ms(ms, false))
#define expect_within(ms, condition) \
	AT_THIS_LINE(kit_expect_eq(#condition, within_ms(ms, condition), true))
#define wait_until(condition) expect_within(patience_ms, condition)

/* Once all is idle, no packet or event is left that the test has not expected. */
void kit_expect_quiet(void);
#define expect_quiet() AT_THIS_LINE(kit_expect_quiet())
/* The same after @ms, and no repeat either */
void kit_expect_silence(u32 ms);
#define expect_silence(ms) AT_THIS_LINE(kit_expect_silence(ms))
/* Every packet, repeat and event so far counts as expected. */
void skip_the_rest(void);
/* The same for those that are left at the end of this test */
void allow_leftovers(void);

/* Ports. Naming one plugs its adapter in. */

struct fabric_port *port_of(unsigned int adapter, u32 num);
/* Plug a standard adapter in with a changed configuration. */
void plug(unsigned int adapter, const struct fabric_adapter_config *config);
/* The same with these habits. Returns its port 1. */
struct fabric_port *plug_with(unsigned int adapter, unsigned int habits);
/* Ids on it stay the test's: destroy them before or after. */
void unplug(unsigned int adapter);

#define A1 port_of(FABRIC_A, 1)
#define A2 port_of(FABRIC_A, 2)
#define B1 port_of(FABRIC_B, 1)
#define B2 port_of(FABRIC_B, 2)
#define C1 port_of(FABRIC_C, 1)
#define C2 port_of(FABRIC_C, 2)
#define D1 port_of(FABRIC_D, 1)
#define D2 port_of(FABRIC_D, 2)
/* Ethernet. On the fabric, the harness must have given their interfaces addresses. */
#define EA1 port_of(FABRIC_ETH_A, 1)
#define EB1 port_of(FABRIC_ETH_B, 1)

static inline u32 lid_of(const struct fabric_port *port)
{
	return port->config.lid;
}

static inline const union ib_gid *gid_of(const struct fabric_port *port)
{
	return &port->config.gids[0];
}

/*
 * What the SA would answer: through the router if the subnets differ. On
 * Ethernet, what rdma_cm would make for IPv4.
 */
struct sa_path_rec path_between(struct fabric_port *from, struct fabric_port *to);

#define PATH_SL			3
#define PATH_TRAFFIC_CLASS	0x60	/* the router makes SL 6 of it */
#define PATH_FLOW_LABEL		0x12345	/* and path bits 1 of this */
#define PATH_HOP_LIMIT		8	/* if it needs a GRH; else 0 */
#define PATH_LIFE_TIME		21	/* 8 s */

/* The CM */

bool is_stock(void);
/* Until the test ends */
void set_parameter(const char *name, unsigned int value);
/* A file of the port in sysfs, such as "cm_rx_msgs/req" */
u64 counter(struct fabric_port *port, const char *name);
#define expect_counter(port, name, wanted) \
	((void)within_ms(patience_ms, counter(port, name) == (wanted)), \
	 expect_eq(counter(port, name), wanted))

/* Packets */

enum message {
	MSG_ANY = 0,
	MSG_CPI = 0x01,
	MSG_REQ = 0x10,
	MSG_MRA,
	MSG_REJ,
	MSG_REP,
	MSG_RTU,
	MSG_DREQ,
	MSG_DREP,
	MSG_SIDR_REQ,
	MSG_SIDR_REP,
	MSG_LAP,
	MSG_APR,
};

enum field {
#define FIELD(message, name, ...) message##_##name,
#include "fields.h"
#undef FIELD
};

/* These four, unlike the rest, may be used from any thread. */
enum message message_of(const struct fabric_packet *packet);
u64 get_field(const struct fabric_packet *packet, enum field field);
void set_field(struct fabric_packet *packet, enum field field, u64 value);
/* For GIDs, private data and the like */
void *field_at(struct fabric_packet *packet, enum field field);

#define expect_field(packet, field, wanted) \
	expect_eq(get_field(packet, field), wanted)

/*
 * The oldest packet of that type (or MSG_ANY) from that port (or NULL) which the test
 * has not yet taken, as it left the port. A repeat is not such a packet.
 */
struct fabric_packet *kit_expect_packet(struct fabric_port *from, enum message type);
#define expect_packet(from, type) AT_THIS_LINE(kit_expect_packet(from, type))

/* The values of "message rejected" and "message MRAed" */
enum { ABOUT_REQ, ABOUT_REP, ABOUT_OTHER };
struct fabric_packet *kit_expect_rej(struct fabric_port *from, int reason, int about);
#define expect_rej(from, reason, about) AT_THIS_LINE(kit_expect_rej(from, reason, about))

/* How often a packet from expect_packet() has been sent again */
unsigned int repeats_of(const struct fabric_packet *packet);
/* At least that many in all; or one more than the test has expected so far */
void kit_expect_repeats(struct fabric_packet *packet, unsigned int count);
void kit_expect_repeat_within(struct fabric_packet *packet, u32 silent_ms, u32 ms);
#define expect_repeats(packet, count) AT_THIS_LINE(kit_expect_repeats(packet, count))
#define expect_repeat_within(packet, ms) AT_THIS_LINE(kit_expect_repeat_within(packet, 0, ms))
#define expect_repeat_after(packet, ms) AT_THIS_LINE(kit_expect_repeat_within(packet, (ms) - 1, 1))

/* That it is addressed from port to port, within a subnet and with no GRH */
void kit_expect_local(const struct fabric_packet *packet, struct fabric_port *from,
		      struct fabric_port *to);
#define expect_local(packet, from, to) AT_THIS_LINE(kit_expect_local(packet, from, to))

/*
 * Rules for the next @count packets of a type (or MSG_ANY) from a port (or
 * NULL), repeats included. The test sees the packets all the same, and may
 * deliver() them when it likes.
 */
void add_rule(struct fabric_port *from, enum message type, unsigned int count,
	      struct fabric_verdict verdict);
void clear_rules(void);
#define drop_next(from, type, count) add_rule(from, type, count, (struct fabric_verdict){})
#define hold(from, type) drop_next(from, type, UINT_MAX)
#define fail_sends(from, error) \
	add_rule(from, MSG_ANY, UINT_MAX, (struct fabric_verdict){ .status = error })

/* Inject a copy, expect its fate, and return it as it arrived. */
struct fabric_packet *kit_inject(const struct fabric_packet *packet, enum fabric_fate fate);
#define expect_fate(packet, fate) AT_THIS_LINE(kit_inject(packet, fate))
#define deliver(packet) expect_fate(packet, FABRIC_DELIVERED)

/* A message with an empty body, addressed as path_between() would have it */
struct fabric_packet *forge(struct fabric_port *from, struct fabric_port *to,
			    enum message type);
struct fabric_packet *copy_of(const struct fabric_packet *packet);

/* Consumers */

#define TEST_SERVICE 0x1122334455667788ULL

/**
 * struct end - an id, the events that it got, and parameters for its calls
 * @id: NULL once destroyed.
 * @path: The primary path, to which @req and @sidr_req point.
 * @alternate: Unused until add_alternate().
 * @result: What the handler returns; a listener's holds for its requests.
 * @hook: If set, the handler calls it first and returns its result instead.
 *   A listener's is inherited, and is called with the request's own end.
 */
struct end {
	struct ib_cm_id *id;
	struct fabric_port *port;
	struct sa_path_rec path, alternate;
	struct ib_cm_req_param req;
	struct ib_cm_rep_param rep;
	struct ib_cm_sidr_req_param sidr_req;
	struct ib_cm_sidr_rep_param sidr_rep;
	int result;
	int (*hook)(struct end *end, const struct ib_cm_event *event);
	void *context;
	/* private: */
	struct list_head node;
	struct list_head events;
	unsigned int number;
	bool destroyed;
};

/**
 * struct event - a copy of an event and of all that it points to
 * @end: Whose it is. A request waits at its listener, but has a new end.
 * @sgid_index: That of the event's GID attribute, or -1 if it had none.
 */
struct event {
	struct end *end;
	enum ib_cm_event_type type;

	typeof_member(struct ib_cm_event, param) param;
	u8 data[IB_CM_RTU_PRIVATE_DATA_SIZE];
	bool has_data;
	int sgid_index;
	/* private: */
	struct list_head node;
	struct sa_path_rec paths[2];
	u8 info[IB_CM_REJ_ARI_LENGTH];
};

/* An idle id; one that listens for TEST_SERVICE; one ready to ask for it */
struct end *new_end(struct fabric_port *port);
struct end *listener_on(struct fabric_port *port);
struct end *client_of(struct fabric_port *from, struct fabric_port *to);
void add_alternate(struct end *client, struct fabric_port *from, struct fabric_port *to);
void destroy(struct end *end);

static inline int send_req(struct end *end)
{
	return ib_send_cm_req(end->id, &end->req);
}

static inline int send_rep(struct end *end)
{
	return ib_send_cm_rep(end->id, &end->rep);
}

static inline int send_sidr_req(struct end *end)
{
	return ib_send_cm_sidr_req(end->id, &end->sidr_req);
}

static inline int send_sidr_rep(struct end *end)
{
	return ib_send_cm_sidr_rep(end->id, &end->sidr_rep);
}

bool has_event(struct end *end);
/* The end's next event, which must be of that type. */
struct event *kit_expect_event(struct end *end, enum ib_cm_event_type type, u32 ms);
#define expect_event_within(end, type, ms) AT_THIS_LINE(kit_expect_event(end, type, ms))
#define expect_event(end, type) expect_event_within(end, type, patience_ms)
#define expect_rejected(end, why) \
	expect_eq(expect_event(end, IB_CM_REJ_RECEIVED)->param.rej_rcvd.reason, why)

struct qp_setup {
	int mask;
	struct ib_qp_attr attr;
};

/* What ib_cm_init_qp_attr() makes of a structure full of junk */
struct qp_setup *kit_qp_setup(struct end *end, enum ib_qp_state state);
#define qp_setup(end, state) AT_THIS_LINE(kit_qp_setup(end, state))

/* Whole exchanges */

/* rdma_cm's, of 65 s */
#define MRA_CODE 24

/**
 * struct connection - a plain exchange, as far as it has gone
 * @subject: The end that is in the state last reached.
 * @last: The packet last sent. For SIDR, @req has it too.
 * @reached: A bit for each state on the way.
 */
struct connection {
	struct end *active, *listener, *passive, *subject;
	struct fabric_packet *req, *rep, *rtu, *lap, *apr, *dreq, *drep, *last;
	struct event *request, *reply;
	u32 reached;
};

/*
 * Goes on until one end is in that state. If sending a message took it there, the
 * other end's event is yet to be expected.
 */
struct connection *kit_advance(struct connection *connection, enum cm_state state);
struct connection *connection_between(struct end *client, struct end *listener);
#define advance(connection, state) AT_THIS_LINE(kit_advance(connection, state))
#define reach_from(client, listener, state) advance(connection_between(client, listener), state)
struct connection *kit_reach(enum cm_state state);
/* From a new client on A1, to a new listener on B1 */
#define reach(state) AT_THIS_LINE(kit_reach(state))
#define request(client, listener)	reach_from(client, listener, CM_REQ_RCVD)
#define complete_handshake(connection)	advance(connection, CM_ESTABLISHED)
#define establish(client, listener)	reach_from(client, listener, CM_ESTABLISHED)

/* Sends the REQ. intercept() keeps it from arriving, and gives a copy to spoil. */
struct fabric_packet *kit_ask(struct end *client, bool lose);
#define ask(client) AT_THIS_LINE(kit_ask(client, false))
#define intercept(client) copy_of(AT_THIS_LINE(kit_ask(client, true)))

/* DREQ from @closer and DREP from the other, each by its end's ->port */
void kit_disconnect(struct connection *connection, struct end *closer);
#define disconnect(connection, closer) AT_THIS_LINE(kit_disconnect(connection, closer))

#endif /* TIMELINE_H */
