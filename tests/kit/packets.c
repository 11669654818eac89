// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The tap that records packets and applies a test's rules; forged packets. */

#include "kit.h"

#define FORGED_TID 0x00f0f0f000000001ULL

struct record {
	struct list_head node;
	/* Only compared: the adapter may have gone. */
	const struct fabric_port *from;
	struct fabric_packet packet;
	unsigned int repeats, repeats_taken;
	bool taken;
};

struct rule {
	struct list_head node;
	const struct fabric_port *from;
	enum message type;
	unsigned int count;
	struct fabric_verdict verdict;
};

static LIST_HEAD(records);
static LIST_HEAD(rules);
static bool repeats_have_same_headers;

static void apply_rules(const struct fabric_port *from, enum message type,
			struct fabric_verdict *verdict)
{
	struct rule *rule;

	list_for_each_entry(rule, &rules, node) {
		if (rule->count && (!rule->from || rule->from == from) &&
		    (rule->type == MSG_ANY || rule->type == type)) {
			rule->count--;
			*verdict = rule->verdict;
			return;
		}
	}
}

static bool is_repeat(const struct record *record, const struct fabric_port *from,
		      const struct fabric_packet *packet)
{
	if (repeats_have_same_headers)
		return !memcmp(&record->packet, packet, sizeof(*packet));
	return record->from == from &&
	       !memcmp(record->packet.bytes, packet->bytes, sizeof(packet->bytes));
}

static bool count_repeat(const struct fabric_port *from, const struct fabric_packet *packet)
{
	struct record *record;

	list_for_each_entry_reverse(record, &records, node) {
		if (is_repeat(record, from, packet)) {
			record->repeats++;
			return true;
		}
	}
	return false;
}

static void tap(void *context, struct fabric_port *from,
		struct fabric_packet *packet, struct fabric_verdict *verdict)
{
	struct record *record;

	scoped_guard(spinlock, &kit_lock) {
		apply_rules(from, message_of(packet), verdict);
		if (count_repeat(from, packet))
			return;
	}

	record = kit_alloc(sizeof(*record));
	record->from = from;
	memcpy(&record->packet, packet, sizeof(*packet));
	scoped_guard(spinlock, &kit_lock)
		list_add_tail(&record->node, &records);
	world_notice_activity();
}

void kit_start_packets(bool compare_headers)
{
	repeats_have_same_headers = compare_headers;
	INIT_LIST_HEAD(&records);
	INIT_LIST_HEAD(&rules);
	fabric_set_tap(tap, NULL);
}

/* NULL and MSG_ANY take any. */
static struct record *take(const struct fabric_port *from, enum message type)
{
	struct record *record;

	guard(spinlock)(&kit_lock);
	list_for_each_entry(record, &records, node) {
		if (!record->taken && (!from || record->from == from) &&
		    (type == MSG_ANY || message_of(&record->packet) == type)) {
			record->taken = true;
			return record;
		}
	}
	return NULL;
}

struct fabric_packet *kit_expect_packet(struct fabric_port *from, enum message type)
{
	struct record *record;

	within_ms(patience_ms, record = take(from, type));
	if (!record)
		kit_abort("no %s came", message_name(type));
	transcribe_packet(&record->packet);
	return &record->packet;
}
EXPORT_SYMBOL_GPL(kit_expect_packet);

struct fabric_packet *kit_expect_rej(struct fabric_port *from, int reason, int about)
{
	struct fabric_packet *rej = kit_expect_packet(from, MSG_REJ);

	kit_expect_eq("the REJ's reason", get_field(rej, REJ_REASON), reason);
	kit_expect_eq("the message rejected", get_field(rej, REJ_MESSAGE), about);
	return rej;
}
EXPORT_SYMBOL_GPL(kit_expect_rej);

static void report_packet(const char *what, const struct fabric_packet *packet)
{
	char headers[FABRIC_HEADERS_TEXT];

	fabric_format_headers(headers, sizeof(headers), packet);
	kit_fail("unexpected %s%s: %s body=%16phN...", what, message_name(message_of(packet)),
		 headers, packet->bytes + IB_MGMT_MAD_HDR);
}

void kit_take_packets(bool report)
{
	struct record *record;

	while ((record = take(NULL, MSG_ANY)))
		if (report)
			report_packet("", &record->packet);
}

/* The list only grows, and a report may sleep. */
void kit_take_repeats(bool report)
{
	struct record *record;

	list_for_each_entry(record, &records, node) {
		if (report && record->repeats > record->repeats_taken)
			report_packet("repeat of a ", &record->packet);
		record->repeats_taken = record->repeats;
	}
}

unsigned int repeats_of(const struct fabric_packet *packet)
{
	guard(spinlock)(&kit_lock);
	return container_of(packet, struct record, packet)->repeats;
}
EXPORT_SYMBOL_GPL(repeats_of);

static void take_repeats(struct fabric_packet *packet, unsigned int count, u32 ms)
{
	if (!within_ms(ms, repeats_of(packet) >= count))
		kit_abort("the %s has %u repeats, not %u", message_name(message_of(packet)),
			  repeats_of(packet), count);
	container_of(packet, struct record, packet)->repeats_taken = count;
}

void kit_expect_repeats(struct fabric_packet *packet, unsigned int count)
{
	take_repeats(packet, count, patience_ms);
}
EXPORT_SYMBOL_GPL(kit_expect_repeats);

void kit_expect_repeat_within(struct fabric_packet *packet, u32 silent_ms, u32 ms)
{
	if (silent_ms)
		kit_expect_silence(silent_ms);
	take_repeats(packet, container_of(packet, struct record, packet)->repeats_taken + 1, ms);
}
EXPORT_SYMBOL_GPL(kit_expect_repeat_within);

void kit_expect_local(const struct fabric_packet *packet, struct fabric_port *from,
		      struct fabric_port *to)
{
	kit_expect_eq("the SLID", packet->slid, lid_of(from));
	kit_expect_eq("the DLID", packet->dlid, lid_of(to));
	kit_expect_eq("having a GRH", packet->has_grh, false);
}
EXPORT_SYMBOL_GPL(kit_expect_local);

void add_rule(struct fabric_port *from, enum message type, unsigned int count,
	      struct fabric_verdict verdict)
{
	struct rule *rule = kit_alloc(sizeof(*rule));

	rule->from = from;
	rule->type = type;
	rule->count = count;
	rule->verdict = verdict;
	guard(spinlock)(&kit_lock);
	list_add_tail(&rule->node, &rules);
}
EXPORT_SYMBOL_GPL(add_rule);

void clear_rules(void)
{
	kit_settle();
	guard(spinlock)(&kit_lock);
	INIT_LIST_HEAD(&rules);
}
EXPORT_SYMBOL_GPL(clear_rules);

struct fabric_packet *copy_of(const struct fabric_packet *packet)
{
	return memcpy(kit_alloc(sizeof(*packet)), packet, sizeof(*packet));
}
EXPORT_SYMBOL_GPL(copy_of);

struct fabric_packet *kit_inject(const struct fabric_packet *packet, enum fabric_fate wanted)
{
	struct fabric_packet *copy = copy_of(packet);
	enum fabric_fate fate = fabric_inject(copy);

	if (fate != wanted)
		kit_abort("the %s's fate is \"%s\", not \"%s\"", message_name(message_of(packet)),
			  fabric_fate_name(fate), fabric_fate_name(wanted));
	kit_settle();
	return copy;
}
EXPORT_SYMBOL_GPL(kit_inject);

struct fabric_packet *forge(struct fabric_port *from, struct fabric_port *to,
			    enum message type)
{
	struct fabric_packet *packet = kit_alloc(sizeof(*packet));
	struct sa_path_rec path = path_between(from, to);

	packet->subnet = from->config.subnet;
	packet->slid = lid_of(from);
	packet->dlid = be32_to_cpu(sa_path_get_dlid(&path));
	packet->sl = path.sl;
	if (from->netdev) {
		packet->network = RDMA_NETWORK_IPV4;
		packet->vlan = FABRIC_NO_VLAN;
		memcpy(packet->smac, from->netdev->dev_addr, ETH_ALEN);
		memcpy(packet->dmac, to->netdev->dev_addr, ETH_ALEN);
	}
	if (path.hop_limit) {
		packet->has_grh = true;
		packet->traffic_class = path.traffic_class;
		packet->hop_limit = path.hop_limit;
		packet->flow_label = be32_to_cpu(path.flow_label);
		packet->sgid = path.sgid;
		packet->dgid = path.dgid;
	}
	packet->pkey = IB_DEFAULT_PKEY_FULL;
	packet->dest_qp = 1;
	packet->src_qp = 1;
	packet->qkey = IB_QP1_QKEY;
	packet->length = IB_MGMT_MAD_SIZE;
	packet->hdr.base_version = IB_MGMT_BASE_VERSION;
	packet->hdr.mgmt_class = IB_MGMT_CLASS_CM;
	packet->hdr.class_version = CM_CLASS_VERSION;
	packet->hdr.method = type == MSG_CPI ? IB_MGMT_METHOD_GET :
					       IB_MGMT_METHOD_SEND;
	packet->hdr.tid = cpu_to_be64(FORGED_TID);
	packet->hdr.attr_id = cpu_to_be16(type);
	return packet;
}
EXPORT_SYMBOL_GPL(forge);
