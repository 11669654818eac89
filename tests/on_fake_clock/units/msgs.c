// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of fields, against the kernel's own description of the wire. */
#include <linux/prandom.h>
#include <rdma/ib_mad.h>
#include <rdma/ibta_vol1_c12.h>

#include "../fake_clock.h"

SUITE(msgs, with_defaults);

/* Where our names differ from the kernel's */
#define CM_ANY_LOCAL_COMM_ID		CM_RTU_LOCAL_COMM_ID
#define CM_ANY_REMOTE_COMM_ID		CM_RTU_REMOTE_COMM_ID
#define CM_APR_AP_STATUS		CM_APR_AR_STATUS
#define CM_SIDR_REQ_REQUEST_ID		CM_SIDR_REQ_REQUESTID
#define CM_SIDR_REQ_SERVICE_ID		CM_SIDR_REQ_SERVICEID
#define CM_SIDR_REP_REQUEST_ID		CM_SIDR_REP_REQUESTID
#define CM_SIDR_REP_SERVICE_ID		CM_SIDR_REP_SERVICEID

struct row {
	const char *name;
	enum cm_field ours;
	/* The kernel's: a mask in a word of @bits bits, or @bits bits of bytes */
	unsigned int offset, bits;
	u64 mask;
};

/* A field of bytes has a type in place of the mask. */
#define IS_BYTES_128	1
#define IS_BYTES_576	1
#define IS_BYTES_736	1
#define IS_BYTES_1088	1
#define IS_BYTES_1184	1
#define IS_BYTES_1344	1
#define IS_BYTES_1568	1
#define IS_BYTES_1728	1
#define IS_BYTES_1760	1
#define IS_BYTES_1776	1
#define IS_BYTES_1792	1
#define KERNEL_FIELD_0(message, offset, mask, bits) offset, bits, mask
#define KERNEL_FIELD_1(message, offset, type, bits) offset, bits, 0
#define KERNEL_FIELD(is_bytes, ...) __PASTE(KERNEL_FIELD_, is_bytes)(__VA_ARGS__)

#define ROW(message, name, byte, bit, width)				\
	{ #message "_" #name, CM_FIELD_##message##_##name,		\
	  KERNEL_FIELD(__is_defined(IS_BYTES_##width), CM_##message##_##name) },
static const struct row fields[] = { CM_FIELDS(ROW) };

/* Sets the bits of the field, as the kernel places it. */
static void mark_field(u8 *marks, const struct row *field)
{
	unsigned int byte, bytes = field->bits / 8;

	for (byte = 0; byte < bytes; byte++)
		marks[field->offset + byte] =
			field->mask ? field->mask >> (bytes - 1 - byte) * 8 : U8_MAX;
}

static void fill_field(struct ib_mad *msg, enum cm_field field, u8 filler)
{
	u8 bytes[CM_BODY_SIZE];

	memset(bytes, filler, sizeof(bytes));
	if (CM_FIELD_WIDTH(field) > 64)
		cm_field_set_bytes(field, msg, bytes, CM_FIELD_WIDTH(field) / 8);
	else
		cm_field_set(field, msg, get_unaligned((u64 *)bytes));
}

TEST(fields_cover_the_kernels_bits_and_no_others)
{
	const struct row *field;
	struct ib_mad msg;
	u8 want[sizeof(msg)];
	unsigned int i;

	for (field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		memset(want, 0, sizeof(want));
		mark_field(want, field);
		memset(&msg, 0, sizeof(msg));
		fill_field(&msg, field->ours, U8_MAX);
		KUNIT_EXPECT_MEMEQ_MSG(test, &msg, want, sizeof(msg), "%s", field->name);

		for (i = 0; i < sizeof(want); i++)
			want[i] = ~want[i];
		memset(&msg, U8_MAX, sizeof(msg));
		fill_field(&msg, field->ours, 0);
		KUNIT_EXPECT_MEMEQ_MSG(test, &msg, want, sizeof(msg), "%s", field->name);
	}
}

static u64 kernel_get(const struct row *field, const struct ib_mad *msg)
{
	const u8 *bytes = (const u8 *)msg + field->offset;
	unsigned int i;
	u64 word = 0;

	for (i = 0; i < field->bits / 8; i++)
		word = word << 8 | bytes[i];
	return (word & field->mask) >> __ffs64(field->mask);
}

TEST(numbers_read_and_write_as_the_kernels)
{
	const struct row *field;
	struct rnd_state random;
	struct ib_mad msg;
	u64 value;

	prandom_seed_state(&random, 1);
	for (field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		if (!field->mask)
			continue;
		prandom_bytes_state(&random, &msg, sizeof(msg));
		KUNIT_EXPECT_EQ_MSG(test, cm_field_get(field->ours, &msg),
				    kernel_get(field, &msg), "%s", field->name);
		prandom_bytes_state(&random, &value, sizeof(value));
		cm_field_set(field->ours, &msg, value);
		KUNIT_EXPECT_EQ_MSG(test, kernel_get(field, &msg),
				    value & (field->mask >> __ffs64(field->mask)),
				    "%s", field->name);
	}
}

TEST(too_many_bytes_are_refused)
{
	u8 bytes[IB_CM_REQ_PRIVATE_DATA_SIZE + 1] = { 1 };
	struct ib_mad msg = {};

	expect_eq(CM_SET_BYTES(REQ_PRIVATE_DATA, &msg, bytes, sizeof(bytes)), -EINVAL);
	must(CM_SET_BYTES(REQ_PRIVATE_DATA, &msg, NULL, sizeof(bytes)));
	expect_true(!memchr_inv(&msg, 0, sizeof(msg)));
}

TEST(types_have_the_kernels_attribute_ids)
{
	static const __be16 ids[CM_MSG_TYPES] = {
		[CM_MSG_REQ] = CM_REQ_ATTR_ID, [CM_MSG_MRA] = CM_MRA_ATTR_ID,
		[CM_MSG_REJ] = CM_REJ_ATTR_ID, [CM_MSG_REP] = CM_REP_ATTR_ID,
		[CM_MSG_RTU] = CM_RTU_ATTR_ID, [CM_MSG_DREQ] = CM_DREQ_ATTR_ID,
		[CM_MSG_DREP] = CM_DREP_ATTR_ID, [CM_MSG_LAP] = CM_LAP_ATTR_ID,
		[CM_MSG_APR] = CM_APR_ATTR_ID,
		[CM_MSG_SIDR_REQ] = CM_SIDR_REQ_ATTR_ID,
		[CM_MSG_SIDR_REP] = CM_SIDR_REP_ATTR_ID,
	};
	struct ib_mad msg;
	int type;

	for (type = CM_MSG_REQ; type < CM_MSG_TYPES; type++) {
		cm_msg_init(&msg, type);
		expect_eq(msg.mad_hdr.attr_id, ids[type]);
		expect_eq(cm_msg_type(&msg), type);
	}
}
