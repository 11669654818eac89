/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * ibcm: shows what the CM is doing, and sets its rules.
 *
 * Each netlink message becomes a row, a JSON object. Filters and tables read
 * that row, so the text and the JSON cannot disagree.
 */
#ifndef IBCM_H
#define IBCM_H

#include <err.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include <json-c/json.h>
#include <libmnl/libmnl.h>
#include <rdma/ib_cm_netlink.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MAX_UNICAST_LID 0xbfff
#define GID_BITS 128
#define IPV4_BITS 32
#define NS_PER_SECOND 1000000000
#define NETLINK_BUFFER_SIZE 32768
#define POLICY_FILE "/etc/ibcm/policy.conf"

#define CONNECTION_STATES								\
	"REQ_SENT", "MRA_REQ_RCVD", "REP_RCVD", "MRA_REP_SENT", "REQ_RCVD", "MRA_REQ_SENT",	\
	"REP_SENT", "MRA_REP_RCVD", "ESTABLISHED", "LAP_IDLE", "LAP_SENT", "MRA_LAP_RCVD",	\
	"LAP_RCVD", "MRA_LAP_SENT", "DREQ_SENT", "DREQ_RCVD", "TIMEWAIT", "SIDR_REQ_SENT",	\
	"SIDR_REQ_RCVD", "HELD", "REQ_QUEUED", "SIDR_REQ_QUEUED", "CUT", "CUT_DREQ_SENT",	\
	"CUT_TIMEWAIT", "CLOSING"

enum status {
	STATUS_OK,
	STATUS_NO_ANSWER,
	STATUS_USAGE,
	STATUS_OTHER_CM,
	STATUS_FAILED,
	STATUS_INCOMPLETE,
	STATUS_REFUSED = STATUS_NO_ANSWER,
};

/* What the command line asks for. Zero or NULL is "not given". */
struct options {
	bool json;
	bool pretty;
	bool details;
	/* The filters, and their number */
	unsigned int filters;
	const char *device;
	unsigned int port;
	/* If "dev" names an interface: that, and on InfiniBand its P_Key */
	const char *interface;
	unsigned int partition;
	const char *state;
	const char *peer;
	const char *service;
	const char *service_port;
	const char *pid;
	const char *owner;
	const char *qpn;
	const char *since;
	const char *cause;
	/* capture and metrics */
	const char *file;
	/* For a command that has no filters */
	char **words;
	/* policy */
	bool check;
	bool first;
	/* reload */
	bool dry_run;
	bool force;
	/* ping and check */
	const char *target;
	unsigned int count;
	unsigned int pkey;
	unsigned int lid;
	double interval;
	double timeout;
};

extern struct options options;

/* The commands */
enum status show(void);
enum status listeners(void);
enum status stats(void);
enum status monitor(void);
enum status why(void);
enum status ping(void);
enum status check(void);
enum status history(void);
enum status capture_packets(void);
enum status metrics(void);
enum status run_policy(void);
enum status probe_connections(void);
enum status kill_connections(void);
enum status run_reload(void);

/* policy.c */
const char *policy_file_error(void);

/* socket.c */
typedef void (*message_fn)(const struct nlmsghdr *message, void *context);

struct mnl_socket *netlink_open(int protocol);
int netlink_ask(struct mnl_socket *socket, struct nlmsghdr *request,
		message_fn each, void *context);

/* netlink.c */
typedef void (*row_fn)(json_object *row, void *context);
enum news { NEWS_READ, NEWS_MISSED, NEWS_UNLOADED };

bool netlink_has_family(void);
json_object *netlink_rows(enum ib_cm_nl_command command);
void netlink_dump(enum ib_cm_nl_command command, row_fn each, void *context);
struct nlmsghdr *netlink_request(enum ib_cm_nl_command command, size_t room);
int netlink_do(struct nlmsghdr *request);
struct mnl_socket *netlink_subscribe(bool packets);
void netlink_unsubscribe(struct mnl_socket *events);
int netlink_start(enum ib_cm_nl_command command, row_fn each, void *context);
enum news netlink_next(struct mnl_socket *events, row_fn each, void *context);

/* row.c */
/* @rows is an array, or NULL. */
#define for_each_row(row, rows)								\
	for (size_t index_of_##row = 0;							\
	     (rows) && ((row) = json_object_array_get_idx(rows, index_of_##row));	\
	     index_of_##row++)

json_object *row_from(const struct nlmsghdr *message);
json_object *field(json_object *row, const char *name);
const char *text_of(json_object *row, const char *name);
uint64_t number_of(json_object *row, const char *name);
size_t bytes_of(json_object *row, const char *name, uint8_t *bytes, size_t size);
struct timeval time_of(json_object *row);
double seconds_of(json_object *row);
bool text_is(json_object *row, const char *name, const char *text);
void set_text(json_object *row, const char *name, const char *text);
void set_number(json_object *row, const char *name, uint64_t number);
void set_time(json_object *row, const char *name, uint64_t ns);
void set_formatted(json_object *row, const char *name, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
json_object *copy_row(json_object *row);
void append_row(json_object *row, void *rows);
void sort_by_time(json_object *rows);

/* values.c */
struct peer {
	bool has_gid;
	struct in6_addr gid;
	unsigned int prefix;
	uint32_t lid;
};

bool parse_number(const char *text, uint64_t most, uint64_t *number);
bool parse_gid(const char *text, struct in6_addr *gid);
const char *parse_peer(const char *text, struct peer *peer);
const char *parse_service(const char *text, uint64_t *service_id);
const char *gid_text(const void *gid);
const char *service_text(uint64_t service_id);
uint64_t rdma_cm_service_id(unsigned int space, unsigned int port);
bool is_rdma_cm_port(uint64_t service_id, uint64_t port);

/* settings.c */
#define TIME_SETTINGS 6

/* Its values are ms, or else the codes of @code_ns. */
struct setting {
	const char *name;
	const char *field;
	uint32_t least;
	uint32_t most;
	uint64_t (*code_ns)(unsigned int code);
};

/* In the order of their attributes */
extern const struct setting settings[TIME_SETTINGS];

uint64_t rnr_timer_ns(unsigned int code);
uint64_t ack_timeout_ns(unsigned int code);
bool parse_time(const char *text, double *ns);
const char *parse_setting(const struct setting *setting, const char *text, uint32_t *value);
bool was_rounded(const struct setting *setting, const char *text, uint32_t value);
const char *setting_text(const struct setting *setting, uint32_t value);

/* device.c */
const char *file_text(const char *path);
uint64_t file_number(const char *path);
bool is_device(const char *name);
void warn_of_missing_device(const char *name);
const char *find_device(void);

/* filter.c */
bool is_spelt(const char *name, const char *typed);
const char *choices(const char *const *names, size_t count, const char *typed);
void filter_prepare(void);
bool filter_passes_device(json_object *row);
bool filter_passes(json_object *row);

/* core_ids.c */
json_object *core_id_with_qp(json_object *row);
json_object *core_listeners(json_object *row);
bool core_listener_serves(json_object *listener, json_object *row);

/* owner.c */
void set_owner(json_object *row, json_object *id);
void add_owner(json_object *row);

/* memory.c */
void *need(void *memory);
const char *escaped(const char *text);
const char *quoted(const char *safe);
const char *cell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* output.c */
struct libscols_table;

/* A cell's text is the field's, unless @format makes one. */
struct column {
	const char *title;
	const char *field;
	const char *(*format)(json_object *row);
	bool detail;
};

struct table {
	const struct column *columns;
	size_t column_count;
	struct libscols_table *text;
};

const char *port_cell(json_object *row);
const char *peer_cell(json_object *row);
const char *owner_cell(json_object *row);
const char *age_cell(json_object *row);
const char *duration_text(uint64_t seconds);
const char *short_time_text(uint64_t us);
const char *settings_text(json_object *row, char equals, char between);
const char *time_cell(json_object *row, const char *format);
void json_line(json_object *row);
void json_list_add(json_object *row);
void json_list_end(void);
void table_add(struct table *table, json_object *row);
void table_print(struct table *table);

/* show.c */
struct table connection_table(bool with_verdict);

#endif /* IBCM_H */
