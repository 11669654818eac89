/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The wire format of the CM's messages (IBTA volume 1, chapter 12). */
#ifndef CM_MSGS_H
#define CM_MSGS_H

#include <linux/build_bug.h>
#include <linux/unaligned.h>
#include <rdma/ib_cm.h>

#define CM_CLASS_VERSION	2

/*
 * M(NAME, name, attribute ID, is it resent until it is answered?), and the table of
 * the standard that has its fields. Names, counters and traces come from here.
 */
#define CM_MESSAGES(M)							\
	M(REQ,		req,		0x10, true)	/* Table 106 */	\
	M(MRA,		mra,		0x11, false)	/* Table 107 */	\
	M(REJ,		rej,		0x12, false)	/* Table 108 */	\
	M(REP,		rep,		0x13, true)	/* Table 110 */	\
	M(RTU,		rtu,		0x14, false)	/* Table 111 */	\
	M(DREQ,		dreq,		0x15, true)	/* Table 112 */	\
	M(DREP,		drep,		0x16, false)	/* Table 113 */	\
	M(SIDR_REQ,	sidr_req,	0x17, true)	/* Table 119 */	\
	M(SIDR_REP,	sidr_rep,	0x18, false)	/* Table 120 */	\
	M(LAP,		lap,		0x19, true)	/* Table 115 */	\
	M(APR,		apr,		0x1a, false)	/* Table 116 */

#define CM_MSG_CONSTANT(NAME, name, attribute, resent) CM_MSG_##NAME,
enum cm_msg_type {
	CM_MSG_NONE,
	CM_MESSAGES(CM_MSG_CONSTANT)
	CM_MSG_TYPES
};

#define CM_FIRST_ATTR_ID 0x10
#define CM_MSG_CHECK(NAME, name, attribute, resent)			\
	static_assert(CM_MSG_##NAME - CM_MSG_REQ == (attribute) - CM_FIRST_ATTR_ID, \
		      #NAME " is not in the order of the attribute IDs");
CM_MESSAGES(CM_MSG_CHECK)

/* The message that an MRA or a REJ is about. An MRA's "other" is a LAP. */
enum cm_subject {
	CM_ABOUT_REQ,
	CM_ABOUT_REP,
	CM_ABOUT_OTHER,
};

enum cm_transport {
	CM_TRANSPORT_RC,
	CM_TRANSPORT_UC,
	CM_TRANSPORT_RD,
	CM_TRANSPORT_EXTENDED,
};

#define CM_EXTENDED_TRANSPORT_XRC 1

/* The CapabilityMask of our ClassPortInfo */
#define CM_CAP_RC	BIT(9)
#define CM_CAP_ECE	BIT(11)
#define CM_CAP_UC	BIT(12)
#define CM_CAP_SIDR	BIT(13)
#define CM_CAP_XRC	BIT(14)

/*
 * F(message, field, byte, bit, width): the byte counts from the end of the MAD
 * header, the bit from the most significant one, and the width is in bits.
 * "Local" is the sender. Every message starts with the first row of ANY, and
 * all but REQ and the SIDR pair go on with the second.
 */
#define CM_FIELDS(F)							\
	F(ANY, LOCAL_COMM_ID,				  0, 0,   32)	\
	F(ANY, REMOTE_COMM_ID,				  4, 0,   32)	\
									\
	F(REQ, LOCAL_COMM_ID,				  0, 0,   32)	\
	F(REQ, VENDOR_ID,				  5, 0,   24)	\
	F(REQ, SERVICE_ID,				  8, 0,   64)	\
	F(REQ, LOCAL_CA_GUID,				 16, 0,   64)	\
	F(REQ, LOCAL_Q_KEY,				 28, 0,   32)	\
	F(REQ, LOCAL_QPN,				 32, 0,   24)	\
	F(REQ, RESPONDER_RESOURCES,			 35, 0,    8)	\
	F(REQ, LOCAL_EECN,				 36, 0,   24)	\
	F(REQ, INITIATOR_DEPTH,				 39, 0,    8)	\
	F(REQ, REMOTE_EECN,				 40, 0,   24)	\
	F(REQ, REMOTE_CM_RESPONSE_TIMEOUT,		 43, 0,    5)	\
	F(REQ, TRANSPORT_SERVICE_TYPE,			 43, 5,    2)	\
	F(REQ, END_TO_END_FLOW_CONTROL,			 43, 7,    1)	\
	F(REQ, STARTING_PSN,				 44, 0,   24)	\
	F(REQ, LOCAL_CM_RESPONSE_TIMEOUT,		 47, 0,    5)	\
	F(REQ, RETRY_COUNT,				 47, 5,    3)	\
	F(REQ, PARTITION_KEY,				 48, 0,   16)	\
	F(REQ, PATH_PACKET_PAYLOAD_MTU,			 50, 0,    4)	\
	F(REQ, RDC_EXISTS,				 50, 4,    1)	\
	F(REQ, RNR_RETRY_COUNT,				 50, 5,    3)	\
	F(REQ, MAX_CM_RETRIES,				 51, 0,    4)	\
	F(REQ, SRQ,					 51, 4,    1)	\
	F(REQ, EXTENDED_TRANSPORT_TYPE,			 51, 5,    3)	\
	F(REQ, PRIMARY_LOCAL_PORT_LID,			 52, 0,   16)	\
	F(REQ, PRIMARY_REMOTE_PORT_LID,			 54, 0,   16)	\
	F(REQ, PRIMARY_LOCAL_PORT_GID,			 56, 0,  128)	\
	F(REQ, PRIMARY_REMOTE_PORT_GID,			 72, 0,  128)	\
	F(REQ, PRIMARY_FLOW_LABEL,			 88, 0,   20)	\
	F(REQ, PRIMARY_PACKET_RATE,			 91, 2,    6)	\
	F(REQ, PRIMARY_TRAFFIC_CLASS,			 92, 0,    8)	\
	F(REQ, PRIMARY_HOP_LIMIT,			 93, 0,    8)	\
	F(REQ, PRIMARY_SL,				 94, 0,    4)	\
	F(REQ, PRIMARY_SUBNET_LOCAL,			 94, 4,    1)	\
	F(REQ, PRIMARY_LOCAL_ACK_TIMEOUT,		 95, 0,    5)	\
	F(REQ, ALTERNATE_LOCAL_PORT_LID,		 96, 0,   16)	\
	F(REQ, ALTERNATE_REMOTE_PORT_LID,		 98, 0,   16)	\
	F(REQ, ALTERNATE_LOCAL_PORT_GID,		100, 0,  128)	\
	F(REQ, ALTERNATE_REMOTE_PORT_GID,		116, 0,  128)	\
	F(REQ, ALTERNATE_FLOW_LABEL,			132, 0,   20)	\
	F(REQ, ALTERNATE_PACKET_RATE,			135, 2,    6)	\
	F(REQ, ALTERNATE_TRAFFIC_CLASS,			136, 0,    8)	\
	F(REQ, ALTERNATE_HOP_LIMIT,			137, 0,    8)	\
	F(REQ, ALTERNATE_SL,				138, 0,    4)	\
	F(REQ, ALTERNATE_SUBNET_LOCAL,			138, 4,    1)	\
	F(REQ, ALTERNATE_LOCAL_ACK_TIMEOUT,		139, 0,    5)	\
	F(REQ, SAP_SUPPORTED,				139, 5,    1)	\
	F(REQ, PRIVATE_DATA,				140, 0,  736)	\
									\
	F(MRA, LOCAL_COMM_ID,				  0, 0,   32)	\
	F(MRA, REMOTE_COMM_ID,				  4, 0,   32)	\
	F(MRA, MESSAGE_MRAED,				  8, 0,    2)	\
	F(MRA, SERVICE_TIMEOUT,				  9, 0,    5)	\
	F(MRA, PRIVATE_DATA,				 10, 0, 1776)	\
									\
	F(REJ, LOCAL_COMM_ID,				  0, 0,   32)	\
	F(REJ, REMOTE_COMM_ID,				  4, 0,   32)	\
	F(REJ, MESSAGE_REJECTED,			  8, 0,    2)	\
	F(REJ, REJECTED_INFO_LENGTH,			  9, 0,    7)	\
	F(REJ, REASON,					 10, 0,   16)	\
	F(REJ, ARI,					 12, 0,  576)	\
	F(REJ, PRIVATE_DATA,				 84, 0, 1184)	\
									\
	F(REP, LOCAL_COMM_ID,				  0, 0,   32)	\
	F(REP, REMOTE_COMM_ID,				  4, 0,   32)	\
	F(REP, LOCAL_Q_KEY,				  8, 0,   32)	\
	F(REP, LOCAL_QPN,				 12, 0,   24)	\
	F(REP, VENDOR_ID_H,				 15, 0,    8)	\
	F(REP, LOCAL_EE_CONTEXT_NUMBER,			 16, 0,   24)	\
	F(REP, VENDOR_ID_M,				 19, 0,    8)	\
	F(REP, STARTING_PSN,				 20, 0,   24)	\
	F(REP, VENDOR_ID_L,				 23, 0,    8)	\
	F(REP, RESPONDER_RESOURCES,			 24, 0,    8)	\
	F(REP, INITIATOR_DEPTH,				 25, 0,    8)	\
	F(REP, TARGET_ACK_DELAY,			 26, 0,    5)	\
	F(REP, FAILOVER_ACCEPTED,			 26, 5,    2)	\
	F(REP, END_TO_END_FLOW_CONTROL,			 26, 7,    1)	\
	F(REP, RNR_RETRY_COUNT,				 27, 0,    3)	\
	F(REP, SRQ,					 27, 3,    1)	\
	F(REP, LOCAL_CA_GUID,				 28, 0,   64)	\
	F(REP, PRIVATE_DATA,				 36, 0, 1568)	\
									\
	F(RTU, LOCAL_COMM_ID,				  0, 0,   32)	\
	F(RTU, REMOTE_COMM_ID,				  4, 0,   32)	\
	F(RTU, PRIVATE_DATA,				  8, 0, 1792)	\
									\
	F(DREQ, LOCAL_COMM_ID,				  0, 0,   32)	\
	F(DREQ, REMOTE_COMM_ID,				  4, 0,   32)	\
	F(DREQ, REMOTE_QPN_EECN,			  8, 0,   24)	\
	F(DREQ, PRIVATE_DATA,				 12, 0, 1760)	\
									\
	F(DREP, LOCAL_COMM_ID,				  0, 0,   32)	\
	F(DREP, REMOTE_COMM_ID,				  4, 0,   32)	\
	F(DREP, PRIVATE_DATA,				  8, 0, 1792)	\
									\
	F(SIDR_REQ, REQUEST_ID,				  0, 0,   32)	\
	F(SIDR_REQ, PARTITION_KEY,			  4, 0,   16)	\
	F(SIDR_REQ, SERVICE_ID,				  8, 0,   64)	\
	F(SIDR_REQ, PRIVATE_DATA,			 16, 0, 1728)	\
									\
	F(SIDR_REP, REQUEST_ID,				  0, 0,   32)	\
	F(SIDR_REP, STATUS,				  4, 0,    8)	\
	F(SIDR_REP, ADDITIONAL_INFORMATION_LENGTH,	  5, 0,    8)	\
	F(SIDR_REP, VENDOR_ID_H,			  6, 0,   16)	\
	F(SIDR_REP, QPN,				  8, 0,   24)	\
	F(SIDR_REP, VENDOR_ID_L,			 11, 0,    8)	\
	F(SIDR_REP, SERVICE_ID,				 12, 0,   64)	\
	F(SIDR_REP, Q_KEY,				 20, 0,   32)	\
	F(SIDR_REP, ADDITIONAL_INFORMATION,		 24, 0,  576)	\
	F(SIDR_REP, PRIVATE_DATA,			 96, 0, 1088)	\
									\
	F(LAP, LOCAL_COMM_ID,				  0, 0,   32)	\
	F(LAP, REMOTE_COMM_ID,				  4, 0,   32)	\
	F(LAP, REMOTE_QPN_EECN,				 12, 0,   24)	\
	F(LAP, REMOTE_CM_RESPONSE_TIMEOUT,		 15, 0,    5)	\
	F(LAP, ALTERNATE_LOCAL_PORT_LID,		 20, 0,   16)	\
	F(LAP, ALTERNATE_REMOTE_PORT_LID,		 22, 0,   16)	\
	F(LAP, ALTERNATE_LOCAL_PORT_GID,		 24, 0,  128)	\
	F(LAP, ALTERNATE_REMOTE_PORT_GID,		 40, 0,  128)	\
	F(LAP, ALTERNATE_FLOW_LABEL,			 56, 0,   20)	\
	F(LAP, ALTERNATE_TRAFFIC_CLASS,			 59, 0,    8)	\
	F(LAP, ALTERNATE_HOP_LIMIT,			 60, 0,    8)	\
	F(LAP, ALTERNATE_PACKET_RATE,			 61, 2,    6)	\
	F(LAP, ALTERNATE_SL,				 62, 0,    4)	\
	F(LAP, ALTERNATE_SUBNET_LOCAL,			 62, 4,    1)	\
	F(LAP, ALTERNATE_LOCAL_ACK_TIMEOUT,		 63, 0,    5)	\
	F(LAP, PRIVATE_DATA,				 64, 0, 1344)	\
									\
	F(APR, LOCAL_COMM_ID,				  0, 0,   32)	\
	F(APR, REMOTE_COMM_ID,				  4, 0,   32)	\
	F(APR, ADDITIONAL_INFORMATION_LENGTH,		  8, 0,    8)	\
	F(APR, AP_STATUS,				  9, 0,    8)	\
	F(APR, ADDITIONAL_INFORMATION,			 12, 0,  576)	\
	F(APR, PRIVATE_DATA,				 84, 0, 1184)

#define CM_BODY_SIZE sizeof_field(struct ib_mad, data)

/* A field's constant holds the position of its first bit, and its width. */
#define CM_FIELD_CONSTANT(message, field, byte, bit, width) \
	CM_FIELD_##message##_##field = ((byte) * 8 + (bit)) << 16 | (width),
enum cm_field { CM_FIELDS(CM_FIELD_CONSTANT) };

#define CM_FIELD_START(field)	((unsigned int)(field) >> 16)
#define CM_FIELD_WIDTH(field)	((unsigned int)(field) & 0xffff)

#define CM_FIELD_CHECK(message, field, byte, bit, width)		\
	static_assert((byte) * 8 + (bit) + (width) <= CM_BODY_SIZE * 8,	\
		      #message "_" #field " leaves its message");	\
	static_assert((bit) < 8 && (width) > 0 &&			\
		      ((bit) + (width) <= 64 || !((bit) | (width) % 8)),\
		      #message "_" #field " is neither a number nor bytes");
CM_FIELDS(CM_FIELD_CHECK)

/* A number is reached through an 8-byte window, which stays inside the body. */
static __always_inline unsigned int cm_field_window(enum cm_field field)
{
	return min_t(unsigned int, CM_FIELD_START(field) / 8,
		     CM_BODY_SIZE - sizeof(u64));
}

static __always_inline unsigned int cm_field_shift(enum cm_field field)
{
	return (cm_field_window(field) + sizeof(u64)) * 8 -
	       CM_FIELD_START(field) - CM_FIELD_WIDTH(field);
}

static __always_inline u64 cm_field_max(enum cm_field field)
{
	return U64_MAX >> (64 - CM_FIELD_WIDTH(field));
}

static __always_inline u64 cm_field_get(enum cm_field field,
					const struct ib_mad *msg)
{
	u64 window = get_unaligned_be64(&msg->data[cm_field_window(field)]);

	return (window >> cm_field_shift(field)) & cm_field_max(field);
}

/* A value that is too wide loses its upper bits. */
static __always_inline void cm_field_set(enum cm_field field,
					 struct ib_mad *msg, u64 value)
{
	u8 *window = &msg->data[cm_field_window(field)];
	unsigned int shift = cm_field_shift(field);
	u64 mask = cm_field_max(field) << shift;

	put_unaligned_be64((get_unaligned_be64(window) & ~mask) |
			   ((value << shift) & mask), window);
}

static __always_inline void *cm_field_bytes(enum cm_field field,
					    const struct ib_mad *msg)
{
	return (void *)&msg->data[CM_FIELD_START(field) / 8];
}

/* As in the API, the length of a NULL pointer means nothing. */
static inline int cm_field_set_bytes(enum cm_field field, struct ib_mad *msg,
				     const void *bytes, size_t length)
{
	if (!bytes)
		return 0;
	if (length > CM_FIELD_WIDTH(field) / 8)
		return -EINVAL;
	memcpy(cm_field_bytes(field, msg), bytes, length);
	return 0;
}

#define CM_NUMBER(name)							\
	(CM_FIELD_##name +						\
	 BUILD_BUG_ON_ZERO(CM_FIELD_WIDTH(CM_FIELD_##name) > 64))

/* Numbers, in host order */
#define CM_GET(name, msg)		cm_field_get(CM_NUMBER(name), msg)
#define CM_SET(name, msg, value)	cm_field_set(CM_NUMBER(name), msg, value)

/* GIDs, private data and the like */
#define CM_SIZE(name)			(CM_FIELD_WIDTH(CM_FIELD_##name) / 8)
#define CM_BYTES(name, msg)		cm_field_bytes(CM_FIELD_##name, msg)
#define CM_SET_BYTES(name, msg, bytes, length) \
	cm_field_set_bytes(CM_FIELD_##name, msg, bytes, length)

static inline enum cm_msg_type cm_msg_type(const struct ib_mad *msg)
{
	u16 index = be16_to_cpu(msg->mad_hdr.attr_id) - CM_FIRST_ATTR_ID;

	if (msg->mad_hdr.method != IB_MGMT_METHOD_SEND ||
	    index >= CM_MSG_TYPES - CM_MSG_REQ)
		return CM_MSG_NONE;
	return CM_MSG_REQ + index;
}

#define CM_MSG_RESENT(NAME, name, attribute, resent) (resent) << CM_MSG_##NAME |

static inline bool cm_msg_awaits_answer(enum cm_msg_type type)
{
	return BIT(type) & (CM_MESSAGES(CM_MSG_RESENT) 0);
}

#define CM_MSG_DATA(NAME, name, attribute, resent) \
	[CM_MSG_##NAME] = CM_FIELD_##NAME##_PRIVATE_DATA,

static inline enum cm_field cm_msg_private_data(enum cm_msg_type type)
{
	static const enum cm_field fields[] = { CM_MESSAGES(CM_MSG_DATA) };

	return fields[type];
}

/* The receiver's communication ID, or 0 in a request for a new one. */
static inline u32 cm_msg_receiver_id(const struct ib_mad *msg)
{
	switch (cm_msg_type(msg)) {
	case CM_MSG_NONE:
	case CM_MSG_REQ:
	case CM_MSG_SIDR_REQ:
		return 0;
	case CM_MSG_SIDR_REP:
		return CM_GET(SIDR_REP_REQUEST_ID, msg);
	default:
		return CM_GET(ANY_REMOTE_COMM_ID, msg);
	}
}

/* Its sender may not know the receiver's id, and so names its own GUID. */
static inline bool cm_msg_is_timeout_rej(const struct ib_mad *msg)
{
	return cm_msg_type(msg) == CM_MSG_REJ && CM_GET(REJ_REASON, msg) == IB_CM_REJ_TIMEOUT;
}

/* Leaves a header with no transaction ID, and a body of zeros. */
static inline void cm_msg_init(struct ib_mad *msg, enum cm_msg_type type)
{
	memset(msg, 0, sizeof(*msg));
	msg->mad_hdr.base_version = IB_MGMT_BASE_VERSION;
	msg->mad_hdr.mgmt_class = IB_MGMT_CLASS_CM;
	msg->mad_hdr.class_version = CM_CLASS_VERSION;
	msg->mad_hdr.method = IB_MGMT_METHOD_SEND;
	msg->mad_hdr.attr_id =
		cpu_to_be16(CM_FIRST_ATTR_ID + type - CM_MSG_REQ);
}

#endif /* CM_MSGS_H */
