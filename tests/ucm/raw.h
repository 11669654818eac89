/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The device without the library. Calls that return int give 0 or an errno. */
#ifndef RAW_H
#define RAW_H

#include <fcntl.h>
#include <stdio.h>

#include <infiniband/cm.h>
#include <rdma/ib_user_cm.h>
#include <rdma/ib_user_verbs.h>

#include "check.h"

#define ADDRESS(pointer)	((uint64_t)(uintptr_t)(pointer))
#define UNMAPPED		16
#define POISON			0xaa
#define ALL_ONES		UINT64_MAX

#define CLIENT_UID		0x1111222233334444
#define LISTENER_UID		0x5555666677778888
#define SERVER_UID		0x9999aaaabbbbcccc

/* An address on the cable that no guest has */
#define SILENT_ADDRESS		"192.0.2.99"

struct id {
	int fd;
	uint32_t handle;
};

struct event {
	struct ib_ucm_event_resp resp;
	uint8_t data[255];
	uint8_t info[255];
};

/* The two ends of a connection, each in its own open file. */
struct pair {
	struct id listener, server, client;
};

/* Byte i is i + 1. */
extern uint8_t pattern[255];
/* From rxe0 to itself */
extern struct ib_user_path_rec loopback;

int command(int fd, uint32_t number, const void *body, size_t in, size_t out);

#define COMMAND(fd, name, body) \
	command(fd, IB_USER_CM_CMD_##name, &(body), sizeof(body), UINT16_MAX)

int open_ucm(void);
/* Nothing from an earlier case can arrive for it. */
__be64 fresh_service_id(void);
uint32_t fresh_qpn(void);
__be64 own_guid(void);
struct ib_user_path_rec path_between(const char *source,
				     const char *destination);
int gid_index_of(const uint8_t *gid);

int try_create_id(int fd, uint64_t uid, struct id *id);
struct id create_id(int fd, uint64_t uid);
int try_destroy_id(struct id id, uint32_t *events_reported);
/* Returns events_reported. */
uint32_t destroy_id(struct id id);
int try_attr_id(struct id id, struct ib_ucm_attr_id_resp *attr);
struct ib_ucm_attr_id_resp attr_id(struct id id);
int init_qp_attr(struct id id, uint32_t state, struct ib_uverbs_qp_attr *attr);
int notify(struct id id, uint32_t event);
int listen_on(struct id id, __be64 service_id, __be64 mask);
/* Compares one byte of the private data. */
int listen_for_byte(struct id id, __be64 service_id, int offset, uint8_t value,
		    uint8_t mask);

/* Valid commands, for a case to alter */
struct ib_ucm_req req_for(struct id id, __be64 service_id);
struct ib_ucm_rep rep_for(struct id id);
struct ib_ucm_sidr_req sidr_req_for(struct id id, __be64 service_id);

/* Each sends that many bytes of the pattern. */
int send_req(struct id id, __be64 service_id);
int send_rep(struct id id);
int send_sidr_req(struct id id, __be64 service_id);
int send_data(struct id id, uint32_t number, uint8_t len);
int send_rej(struct id id, uint32_t reason, uint8_t info_len, uint8_t len);
int send_mra(struct id id, uint8_t timeout, uint8_t len);

/* The buffers are poisoned first. */
int get_event(int fd, struct event *event);
struct event expect_event(int fd, enum ib_cm_event_type type);
struct id expect_request(int fd, enum ib_cm_event_type type);
void expect_rej(struct id id, enum ib_cm_rej_reason reason);
void expect_sidr_status(struct id id, enum ib_cm_sidr_status status);
bool has_event(int fd);

/* A listener and an idle client; then each goes one step further. */
struct pair listening(__be64 service_id);
struct pair requested(void);
struct pair replied(void);
struct pair established(void);

/* Returns once all that was sent before has been received. */
void drain_wire(void);
/* No id of any open file is left but these many. */
void expect_ids_left(uint32_t count);

#endif /* RAW_H */
