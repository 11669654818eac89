/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Played hosts on the tap device d0: their CM messages, and stock's timers. */
#ifndef TAP_H
#define TAP_H

#include <endian.h>
#include <limits.h>

#include "storm.h"

#define CM_CLASS	7
#define NEVER		LLONG_MAX

/* What rdma_cm asks for on Linux 6.12. Times are codes. */
#define RESPONSE_TIMEOUT	20
#define PACKET_LIFE_TIME	16
#define SERVICE_TIMEOUT		24
#define MAX_RETRIES		15

enum kind { REQ = 0x10, MRA, REJ, REP, RTU, DREQ, DREP };

struct mad {
	uint8_t base_version, class, class_version, method;
	uint32_t status;
	uint64_t tid;
	uint16_t kind;
	uint8_t reserved[6];
	uint8_t body[232];
} __attribute__((packed));

/* A field's value holds its first bit and its width. */
enum field {
#define FIELD(message, name, byte, bit, width, kind) \
	message##_##name = ((byte) * 8 + (bit)) << 16 | (width),
#include "../../kit/fields.h"
#undef FIELD
};

static inline uint8_t *place_of(struct mad *mad, enum field field)
{
	return mad->body + (field >> 16) / 8;
}

static inline uint64_t get(struct mad *mad, enum field field)
{
	uint64_t word;

	memcpy(&word, place_of(mad, field), sizeof(word));
	return be64toh(word) << (field >> 16) % 8 >> (64 - (field & 0xffff));
}

/* The field must be 0 so far. */
static inline void put(struct mad *mad, enum field field, uint64_t value)
{
	uint64_t word;

	memcpy(&word, place_of(mad, field), sizeof(word));
	word |= htobe64(value << (64 - (field & 0xffff)) >> (field >> 16) % 8);
	memcpy(place_of(mad, field), &word, sizeof(word));
}

/* Every message but a REQ has both ids in the same places. */
static inline struct mad message(enum kind kind, uint64_t tid, uint32_t local, uint32_t remote)
{
	struct mad mad = {
		.base_version = 1, .class = CM_CLASS, .class_version = 2, .method = 3,
		.tid = tid, .kind = htons(kind),
	};

	put(&mad, RTU_LOCAL_ID, local);
	put(&mad, RTU_REMOTE_ID, remote);
	return mad;
}

/* As stock rounds it */
static inline long long time_of(unsigned int code)
{
	return code > 8 ? MS << (code - 8) : MS;
}

void tap_open(void);
void tap_send(uint32_t host, const struct mad *mad);
/* Answers ARP meanwhile. Returns NULL if nothing came in time, or upon a signal. */
struct mad *tap_receive(long long until);

#endif /* TAP_H */
