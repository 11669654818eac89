/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The operator's rules, and a table that finds the first to give each setting. */
#ifndef CM_RULES_H
#define CM_RULES_H

#include <rdma/ib_verbs.h>
#include <uapi/rdma/ib_cm_netlink.h>

/* S(NAME, least, most), in the order of their netlink attributes. A time may also be 0. */
#define CM_SETTINGS(S)								\
	S(CONNECT_TIMEOUT,	IB_CM_MIN_TIMEOUT_MS,	IB_CM_MAX_TIMEOUT_MS)	\
	S(DISCONNECT_TIMEOUT,	IB_CM_MIN_TIMEOUT_MS,	IB_CM_MAX_TIMEOUT_MS)	\
	S(KEEPALIVE,		IB_CM_MIN_KEEPALIVE_MS,	IB_CM_MAX_KEEPALIVE_MS)	\
	S(DEAD_AFTER,		IB_CM_MIN_DEAD_MS,	IB_CM_MAX_KEEPALIVE_MS)	\
	S(RNR_TIMER,		0,			31)			\
	S(ACK_TIMEOUT,		0,			31)			\
	S(DENY,			0,			1)

#define CM_SETTING_CONSTANT(NAME, least, most) CM_##NAME,
enum cm_setting {
	CM_SETTINGS(CM_SETTING_CONSTANT)
	CM_SETTING_COUNT
};

#define CM_ALL_SETTINGS GENMASK(CM_SETTING_COUNT - 1, 0)

/* @given has a bit for each setting. The others' values are 0. */
struct cm_settings {
	u32 given;
	u32 value[CM_SETTING_COUNT];
};

/**
 * struct cm_selector - what a rule asks of a connection; zeros ask nothing
 * @peer: With @has_peer, the first @prefix bits of an address. The rest are 0.
 * @service_id: With @has_service, a service ID, or a port in any of rdma_cm's spaces.
 * @lid: The peer's LID.
 * @port: The number of our port.
 * @device: Our device's name, in either case.
 * @prefix: See @peer.
 * @has_peer: Likewise.
 * @has_service: See @service_id.
 */
struct cm_selector {
	union ib_gid peer;
	u64 service_id;
	u32 lid;
	u32 port;
	const char *device;
	u8 prefix;
	bool has_peer;
	bool has_service;
};

/* Only @hits ever changes. The selector points to @device, if it names one. */
struct cm_policy_rule {
	struct cm_selector selector;
	struct cm_settings settings;
	u32 number;
	atomic_long_t hits;
	char device[IB_DEVICE_NAME_MAX];
};

/* What selectors are compared with. A peer matches by any of its @addresses. */
struct cm_traits {
	const char *device;
	u64 service_id;
	u32 port;
	u32 lid;
	unsigned int address_count;
	union ib_gid addresses[3];
};

/**
 * struct cm_rules - a list of rules that never changes, and its index
 * @entries: One for each rule.
 * @buckets: Of those with one selector, the first is in this hash table.
 * @shapes: The selectors' shapes, each once.
 * @bucket_bits: Gives the size of @buckets.
 * @shape_count: The length of @shapes.
 * @count: The length of @list.
 * @list: By rising number. The table does not own them.
 */
struct cm_rules {
	struct cm_rules_entry *entries;
	struct cm_rules_entry **buckets;
	struct cm_rules_shape *shapes;
	unsigned int bucket_bits;
	unsigned int shape_count;
	unsigned int count;
	struct cm_policy_rule *list[];
};

struct cm_rules *cm_rules_alloc(unsigned int room);
void cm_rules_index(struct cm_rules *rules);
void cm_rules_free(struct cm_rules *rules);

/* Flags beside the settings' bits in @wanted */
#define CM_COUNT_HITS BIT(CM_SETTING_COUNT)

u32 cm_rules_apply(const struct cm_rules *rules, const struct cm_traits *traits, u32 wanted,
		   struct cm_settings *settings);
bool cm_is_rdma_cm_service(u64 service_id);

#endif /* CM_RULES_H */
