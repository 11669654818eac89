/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A kit for KUnit tests that read as timelines of calls, packets and events on
 * the software fabric. It uses only the stock API, so it runs under either CM.
 *
 * Each test of a SCENE_SUITE() starts on an empty fabric, with fast_retry off
 * and timers too long to fire. It fails if it ends with a packet or an event
 * that it did not expect (but for repeats and TIMEWAIT_EXIT). Its ids are then
 * destroyed and its adapters removed. Call the kit from the test's thread only.
 *
 * A SCENE_SUITE_WITH_DEFAULTS() leaves the CM's parameters alone. There a packet
 * is a repeat if its MAD is, whatever its headers.
 */
#ifndef SCENE_H
#define SCENE_H

#include <kunit/test.h>
#include <rdma/ib_cm.h>

#include "fabric.h"

/* Only a failing test waits this long. */
#define SCENE_TIMEOUT	(30 * HZ)
#define SCENE_SERVICE	0x1122334455667788ULL

int scene_init(struct kunit *test);
int scene_init_with_defaults(struct kunit *test);
void scene_exit(struct kunit *test);

#define SCENE_SUITE_FROM(start, suite, cases)		\
	static struct kunit_suite suite##_suite = {	\
		.name = #suite,				\
		.init = start,				\
		.exit = scene_exit,			\
		.test_cases = cases,			\
	};						\
	kunit_test_suite(suite##_suite)
#define SCENE_SUITE(suite, cases) SCENE_SUITE_FROM(scene_init, suite, cases)
#define SCENE_SUITE_WITH_DEFAULTS(suite, cases) \
	SCENE_SUITE_FROM(scene_init_with_defaults, suite, cases)

/* Makes a failure name the test's line, and not the kit's. */
void scene_at(const char *file, int line);
#define SCENE_AT(call) (scene_at(__FILE__, __LINE__), call)

/* Fail the test and go on; fail it and stop. */
__printf(1, 2) void scene_fail(const char *format, ...);
__printf(1, 2) void __noreturn scene_abort(const char *format, ...);
/* Zeroed, never NULL, and freed when the test ends. */
void *scene_alloc(size_t size);

/* Checks */

void scene_expect_eq(const char *what, u64 got, u64 wanted);
void scene_expect_bytes(const char *what, const void *got, const void *wanted,
			size_t size);
void scene_expect_call(const char *call, int got, int wanted);

#define expect_eq(got, wanted) SCENE_AT(scene_expect_eq(#got, got, wanted))
#define expect_true(condition) \
	SCENE_AT(scene_expect_eq(#condition, !!(condition), true))
#define expect_bytes(got, wanted, size) \
	SCENE_AT(scene_expect_bytes(#got, got, wanted, size))
#define expect_gid(got, wanted) expect_bytes(got, wanted, sizeof(union ib_gid))
/* For private data, which DATA() passes to a call as pointer and length */
#define expect_text(got, text) expect_bytes(got, text, sizeof(text))
#define DATA(text) (text), sizeof(text)
/* Another result than the wanted one stops the test. */
#define expect_call(call, wanted) SCENE_AT(scene_expect_call(#call, call, wanted))
#define must(call) expect_call(call, 0)

/* Poll until a condition holds, or stop the test. */
void scene_keep_waiting(const char *condition, unsigned long *deadline);
#define wait_until(condition)						\
	for (unsigned long deadline = 0; !(condition);)			\
		SCENE_AT(scene_keep_waiting(#condition, &deadline))

/* Let the fabric and the CM fall idle; fail if anything unexpected is left. */
void scene_expect_quiet(void);
#define expect_quiet() SCENE_AT(scene_expect_quiet())
/* Give up that check at the end of this test. */
void scene_allow_leftovers(void);

/* Ports. Naming one plugs its adapter in. */

struct fabric_port *scene_port(unsigned int adapter, u32 num);
/* Plug a standard adapter in with a changed configuration. */
void scene_plug(unsigned int adapter, const struct fabric_adapter_config *config);
/* The same with these habits. Returns its port 1. */
struct fabric_port *scene_plug_with(unsigned int adapter, unsigned int habits);
/* Ids on it stay the test's: destroy them before or after. */
void scene_unplug(unsigned int adapter);

#define A1 scene_port(FABRIC_A, 1)
#define A2 scene_port(FABRIC_A, 2)
#define B1 scene_port(FABRIC_B, 1)
#define B2 scene_port(FABRIC_B, 2)
#define C1 scene_port(FABRIC_C, 1)
#define C2 scene_port(FABRIC_C, 2)
#define D1 scene_port(FABRIC_D, 1)
#define D2 scene_port(FABRIC_D, 2)
/* Ethernet. The harness must have given their interfaces addresses. */
#define EA1 scene_port(FABRIC_ETH_A, 1)
#define EB1 scene_port(FABRIC_ETH_B, 1)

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
struct sa_path_rec scene_path(struct fabric_port *from, struct fabric_port *to);

#define SCENE_SL		3
#define SCENE_TRAFFIC_CLASS	0x60	/* the router makes SL 6 of it */
#define SCENE_FLOW_LABEL	0x12345	/* and path bits 1 of this */
#define SCENE_HOP_LIMIT		8	/* if it needs a GRH; else 0 */
#define SCENE_LIFE_TIME		21	/* 8 s */

/* On Ethernet: gives @from's entry for @to's IPv4 address a state such as NUD_FAILED. */
void set_neighbour(struct fabric_port *from, struct fabric_port *to, u8 state);

/* The CM */

bool scene_is_stock(void);
/* Until the test ends */
void scene_set_parameter(const char *name, const char *value);
/* A file of the port in sysfs, such as "cm_rx_msgs/req" */
u64 scene_counter(struct fabric_port *port, const char *name);
#define expect_counter(port, name, wanted) \
	wait_until(scene_counter(port, name) == (wanted))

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
#include "scene_fields.h"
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
 * The oldest packet of that type from that port which the test has not yet
 * taken, as it left the port. An exact copy of an earlier packet is not such a
 * packet, but a repeat.
 */
struct fabric_packet *scene_expect_packet(struct fabric_port *from,
					  enum message type);
#define expect_packet(from, type) SCENE_AT(scene_expect_packet(from, type))
/* How often a packet from expect_packet() has been sent again */
unsigned int repeats_of(const struct fabric_packet *packet);
#define expect_repeats(packet, count) wait_until(repeats_of(packet) >= (count))

/* That it is addressed from port to port, within a subnet and with no GRH */
void scene_expect_local(const struct fabric_packet *packet,
			struct fabric_port *from, struct fabric_port *to);
#define expect_local(packet, from, to) \
	SCENE_AT(scene_expect_local(packet, from, to))

/*
 * Rules for the next @count packets of a type (or MSG_ANY) from a port (or
 * NULL), repeats included. The test sees the packets all the same, and may
 * deliver() them when it likes.
 */
void scene_rule(struct fabric_port *from, enum message type, unsigned int count,
		struct fabric_verdict verdict);
void clear_rules(void);

static inline void drop_next(struct fabric_port *from, enum message type,
			     unsigned int count)
{
	scene_rule(from, type, count, (struct fabric_verdict){ .copies = 0 });
}

static inline void hold(struct fabric_port *from, enum message type)
{
	drop_next(from, type, UINT_MAX);
}

/* Inject a copy, expect its fate, and return it as it arrived. */
struct fabric_packet *scene_inject(const struct fabric_packet *packet,
				   enum fabric_fate fate);
#define expect_fate(packet, fate) SCENE_AT(scene_inject(packet, fate))
#define deliver(packet) expect_fate(packet, FABRIC_DELIVERED)

/* A message with an empty body, addressed as scene_path() would have it */
struct fabric_packet *forge(struct fabric_port *from, struct fabric_port *to,
			    enum message type);
struct fabric_packet *copy_of(const struct fabric_packet *packet);

/* Consumers */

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
	int sgid_index;
	/* private: */
	struct list_head node;
	struct sa_path_rec paths[2];
	u8 info[IB_CM_REJ_ARI_LENGTH];
};

/* An idle id; one that listens for SCENE_SERVICE; one ready to ask for it */
struct end *new_end(struct fabric_port *port);
struct end *listener_on(struct fabric_port *port);
struct end *client_of(struct fabric_port *from, struct fabric_port *to);
/* On Ethernet. The client takes the first entry in its port's namespace. */
void use_gids(struct end *client, const union ib_gid *sgid, const union ib_gid *dgid,
	      enum ib_gid_type type);
void add_alternate(struct end *client, struct fabric_port *from,
		   struct fabric_port *to);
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

/* The end's next event, which must be of that type. */
struct event *scene_expect_event(struct end *end, enum ib_cm_event_type type);
#define expect_event(end, type) SCENE_AT(scene_expect_event(end, type))

struct qp_setup {
	int mask;
	struct ib_qp_attr attr;
};

/* What ib_cm_init_qp_attr() makes of a structure full of junk */
struct qp_setup *scene_qp_setup(struct end *end, enum ib_qp_state state);
#define qp_setup(end, state) SCENE_AT(scene_qp_setup(end, state))

/* Whole exchanges */

struct connection {
	struct end *active, *passive;
	struct fabric_packet *req, *rep, *rtu, *dreq, *drep;
	struct event *request, *reply;
};

/* Up to the REQ's event; from there to the RTU's event; both */
struct connection *scene_request(struct end *client, struct end *listener);
struct connection *scene_complete(struct connection *connection);
#define request(client, listener) SCENE_AT(scene_request(client, listener))
#define complete_handshake(connection) SCENE_AT(scene_complete(connection))
#define establish(client, listener) complete_handshake(request(client, listener))

/* DREQ from @closer and DREP from the other, each by its end's ->port */
void scene_disconnect(struct connection *connection, struct end *closer);
#define disconnect(connection, closer) \
	SCENE_AT(scene_disconnect(connection, closer))

#endif /* SCENE_H */
