/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* ibcm check: the way of a connection, and the steps along it. */
#ifndef CHECK_H
#define CHECK_H

#include <net/if.h>

#include <infiniband/umad.h>

#include "ping.h"

/*
 * A REQ that names a live connection's QP makes the peer end that connection as
 * stale. No connection has QP1.
 */
#define CHECK_QPN	1

/* A path record's MTU is a code, below a selector. */
#define PATH_MTU_MASK	0x3f
#define PATH_EXACTLY	0x80

/* What is known of the way. Each step uses what those before it have added. */
struct way {
	/* From the command line. @name is NULL for an address, and @service 0 for no port. */
	const char *name;
	struct target target;
	unsigned int service;
	bool by_gid;

	/* From the route; a GID has only a source. */
	struct in6_addr source;
	struct in6_addr next_hop;
	bool is_local;
	/* The next hop's link address, or NULL; and whether somebody has typed it in */
	const char *link_address;
	bool is_permanent;
	struct {
		unsigned int index;
		char name[IF_NAMESIZE];
		unsigned int mtu;
		/* Only for IPoIB */
		struct in6_addr gid;
		unsigned int pkey;
	} interface;

	bool infiniband;
	umad_port_t port;
	/* NULL if libibverbs has no driver for the device */
	struct ibv_context *verbs;
	unsigned int pkey;
	struct ibv_path_record path;
	bool answers_echo;
};

/* A step puts its facts in @step, and ends with one of the three verdicts below. */
typedef void (*step_fn)(struct way *way, json_object *step);

/* check_report.c */
void step_passes(json_object *step, const char *format, ...) __attribute__((format(printf, 2, 3)));
void step_skipped(json_object *step, const char *format, ...) __attribute__((format(printf, 2, 3)));
void step_fails(json_object *step, const char *cause, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void step_advises(json_object *step, const char *format, ...) __attribute__((format(printf, 2, 3)));
void step_print(json_object *step);
const char *shell_word(const char *text);
const char *address_cell(const struct in6_addr *address);
const char *port_name(const struct way *way);

/* check_target.c */
void read_target(struct way *way);
void check_name(struct way *way, json_object *step);

/* check_route.c */
bool has_ip_route(const struct way *way);
bool blame_down_interface(const struct way *way, json_object *step);
void check_route(struct way *way, json_object *step);
void check_neighbour(struct way *way, json_object *step);

/* check_device.c */
bool find_port_for_gid(struct way *way, bool in_its_subnet);
void check_modules(struct way *way, json_object *step);
void check_device(struct way *way, json_object *step);
void check_gid(struct way *way, json_object *step);

/* check_port.c */
bool has_qp1_stopped(const struct way *way);
void blame_qp1(const struct way *way, json_object *step);
void check_port(struct way *way, json_object *step);
void check_pkey(struct way *way, json_object *step);

/* check_path.c */
void check_path(struct way *way, json_object *step);
void check_mtu(struct way *way, json_object *step);

/* check_echo.c */
enum echo { ECHO_WHOLE, ECHO_IN_FRAGMENTS, ECHO_TOO_BIG, ECHO_LOST, ECHO_FORBIDDEN };

unsigned int echo_header_size(const struct target *target);
enum echo send_echo(const struct target *target, unsigned int size, int wait_ms,
		    unsigned int *limit);

/* check_peer.c */
void check_cm(struct way *way, json_object *step);
void check_listener(struct way *way, json_object *step);

/* check_af_ib.c. They return as the calls in ping_rdma_cm.c do. */
#define RDMA_CM_DEVICE "/dev/infiniband/rdma_cm"

int af_ib_find_path(struct way *way);
int af_ib_request(const struct way *way, enum ibv_qp_type type, uint64_t service_id);

#endif /* CHECK_H */
