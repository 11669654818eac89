// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading and writing messages, a bit at a time so as to be plainly right. */

#include "kit.h"

#define BODY_SIZE (IB_MGMT_MAD_SIZE - IB_MGMT_MAD_HDR)

enum kind { NUMBER, ID, BYTES };

static const struct {
	const char *name;
	enum message message;
	unsigned int start, width;
	enum kind kind;
} fields[] = {
#define FIELD(message, name, byte, bit, width, kind) \
	{ #name, MSG_##message, (IB_MGMT_MAD_HDR + (byte)) * 8 + (bit), width, kind },
#include "fields.h"
#undef FIELD
};

const char *message_name(enum message type)
{
	static const char * const names[] = {
		[MSG_CPI] = "ClassPortInfo", [MSG_REQ] = "REQ", [MSG_MRA] = "MRA",
		[MSG_REJ] = "REJ", [MSG_REP] = "REP", [MSG_RTU] = "RTU",
		[MSG_DREQ] = "DREQ", [MSG_DREP] = "DREP",
		[MSG_SIDR_REQ] = "SIDR_REQ", [MSG_SIDR_REP] = "SIDR_REP",
		[MSG_LAP] = "LAP", [MSG_APR] = "APR",
	};

	return type < ARRAY_SIZE(names) && names[type] ? names[type] : "MAD";
}

enum message message_of(const struct fabric_packet *packet)
{
	return be16_to_cpu(packet->hdr.attr_id);
}
EXPORT_SYMBOL_GPL(message_of);

static void check_type(const struct fabric_packet *packet, enum field field)
{
	WARN(message_of(packet) != fields[field].message,
	     "%s %s is not a field of a %s\n", message_name(fields[field].message),
	     fields[field].name, message_name(message_of(packet)));
}

u64 get_field(const struct fabric_packet *packet, enum field field)
{
	unsigned int bit = fields[field].start, end = bit + fields[field].width;
	u64 value = 0;

	check_type(packet, field);
	for (; bit < end; bit++)
		value = value << 1 | !!(packet->bytes[bit / 8] & (0x80 >> bit % 8));
	return value;
}
EXPORT_SYMBOL_GPL(get_field);

void set_field(struct fabric_packet *packet, enum field field, u64 value)
{
	unsigned int bit = fields[field].start + fields[field].width;

	check_type(packet, field);
	for (; bit-- > fields[field].start; value >>= 1) {
		packet->bytes[bit / 8] &= ~(0x80 >> bit % 8);
		packet->bytes[bit / 8] |= (value & 1) << (7 - bit % 8);
	}
}
EXPORT_SYMBOL_GPL(set_field);

void *field_at(struct fabric_packet *packet, enum field field)
{
	check_type(packet, field);
	return packet->bytes + fields[field].start / 8;
}
EXPORT_SYMBOL_GPL(field_at);

/* Every bit of the body: what no field covers comes last, as "reserved". */
void transcribe_body(const struct fabric_packet *packet)
{
	struct fabric_packet rest = *packet;
	enum field field;

	for (field = 0; field < ARRAY_SIZE(fields); field++) {
		const char *name = fields[field].name;

		if (fields[field].message != message_of(packet))
			continue;
		if (fields[field].kind == BYTES)
			transcribe_bytes(name, field_at(&rest, field),
					 fields[field].width / 8);
		else if (fields[field].kind == ID)
			transcribe_random(name, get_field(packet, field));
		else
			transcribe(" %s=%#llx", name, get_field(packet, field));
		set_field(&rest, field, 0);
	}
	transcribe_bytes("reserved", rest.bytes + IB_MGMT_MAD_HDR, BODY_SIZE);
}
