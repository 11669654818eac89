/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Every cause for which the CM itself drops a message, finds it odd, or ends something. */
#ifndef CM_REASONS_H
#define CM_REASONS_H

/* Each kind is a group of counters. */
enum cm_reason_kind {
	CM_DROP,	/* The peer is told nothing. */
	CM_REJECT,	/* It gets a REJ, or a SIDR_REP or APR that says no. */
	CM_ODDITY,	/* The message is taken all the same. */
	CM_ENDING,	/* A connection is ended here, though no consumer has asked. */
};

/*
 * R(NAME, name, kind, the code of its REJ or 0)
 *
 * mac_changed and pkey_mismatch are oddities, but users know them in these groups.
 */
#define CM_REASONS(R)									\
	R(SHORT_PACKET, short_packet, DROP, 0)						\
	R(UNKNOWN_ATTRIBUTE, unknown_attribute, DROP, 0)				\
	R(MALFORMED, malformed, DROP, 0)						\
	R(NO_LOCAL_ADDRESS, no_local_address, DROP, 0)					\
	R(NO_ROUTE, no_route, DROP, 0)							\
	R(MAC_CHANGED, mac_changed, DROP, 0)						\
	R(UNKNOWN_ID, unknown_id, DROP, 0)						\
	R(WRONG_SOURCE, wrong_source, DROP, 0)						\
	R(WRONG_STATE, wrong_state, DROP, 0)						\
	R(WRONG_QPN, wrong_qpn, DROP, 0)						\
	R(WRONG_TRANSACTION, wrong_transaction, DROP, 0)				\
	R(DUPLICATE, duplicate, DROP, 0)						\
	R(LATE_COPY, late_copy, DROP, 0)						\
	R(REMOTE_ID_IN_USE, remote_id_in_use, DROP, 0)					\
	R(CROSSED, crossed, DROP, 0)							\
	R(PEER_NOT_READY, peer_not_ready, DROP, 0)					\
	R(STALE_UNCONFIRMED, stale_unconfirmed, DROP, 0)				\
	R(REQUEST_WITHDRAWN, request_withdrawn, DROP, 0)				\
	R(REQUEST_EXPIRED, request_expired, DROP, 0)					\
	R(LAP_ON_ROCE, lap_on_roce, DROP, 0)						\
	R(NO_MEMORY, no_memory, DROP, 0)						\
	R(BACKLOG_FULL, backlog_full, DROP, 0)						\
	R(DEVICE_REMOVED, device_removed, DROP, 0)					\
	R(NO_ADDRESS_HANDLE, no_address_handle, DROP, 0)				\
	R(PKEY_REMOVED, pkey_removed, DROP, 0)						\
	R(SEND_FAILED, send_failed, DROP, 0)						\
	R(PORT_REQUEST_LIMIT, port_request_limit, DROP, 0)				\
	R(SOURCE_REQUEST_LIMIT, source_request_limit, DROP, 0)				\
	R(HELD_LIMIT, held_limit, DROP, 0)						\
	R(PORT_REPLY_LIMIT, port_reply_limit, DROP, 0)					\
	R(SOURCE_REPLY_LIMIT, source_reply_limit, DROP, 0)				\
	R(SEND_LIMIT, send_limit, DROP, 0)						\
	R(PEER_LIMIT, peer_limit, DROP, 0)						\
	R(EARLY_RESEND_LIMIT, early_resend_limit, DROP, 0)				\
	R(PORT_EARLY_RESEND_LIMIT, port_early_resend_limit, DROP, 0)			\
	R(CLOSING_LIMIT, closing_limit, DROP, 0)					\
	R(REMEMBER_LIMIT, remember_limit, DROP, 0)					\
	R(PEER_TIMEOUT_LIMIT, peer_timeout_limit, DROP, 0)				\
	R(PROBE_LIMIT, probe_limit, DROP, 0)						\
	R(DENIED, denied, REJECT, IB_CM_REJ_UNSUPPORTED)				\
	R(NO_LISTENER, no_listener, REJECT, IB_CM_REJ_INVALID_SERVICE_ID)		\
	R(STALE_QPN, stale_qpn, REJECT, IB_CM_REJ_STALE_CONN)				\
	R(BAD_TRANSPORT, bad_transport, REJECT, IB_CM_REJ_INVALID_TRANSPORT_TYPE)	\
	R(BAD_PATH, bad_path, REJECT, IB_CM_REJ_INVALID_GID)				\
	R(BAD_ALTERNATE_PATH, bad_alternate_path, REJECT, IB_CM_REJ_INVALID_ALT_GID)	\
	R(PKEY_MISSING, pkey_missing, REJECT, IB_CM_REJ_INVALID_GID)			\
	R(PKEY_MISMATCH, pkey_mismatch, REJECT, 0)					\
	R(NO_CONNECTION, no_connection, REJECT, IB_CM_REJ_INVALID_COMM_ID)		\
	R(SELF_CONNECTION, self_connection, REJECT, IB_CM_REJ_INVALID_COMM_INSTANCE)	\
	R(CROSSED_LAP, crossed_lap, REJECT, 0)						\
	R(NO_ANSWER, no_answer, REJECT, IB_CM_REJ_TIMEOUT)				\
	R(WITHDRAWN, withdrawn, REJECT, IB_CM_REJ_TIMEOUT)				\
	R(ID_DESTROYED, id_destroyed, REJECT, IB_CM_REJ_CONSUMER_DEFINED)		\
	R(ZERO_ID, zero_id, ODDITY, 0)							\
	R(LENGTH, length, ODDITY, 0)							\
	R(VLAN, vlan, ODDITY, 0)							\
	R(NEW_LID, new_lid, ODDITY, 0)							\
	R(MTU_ABOVE_PORT, mtu_above_port, ODDITY, 0)					\
	R(PEER_GONE, peer_gone, ENDING, 0)						\
	R(PEER_SILENT, peer_silent, ENDING, 0)						\
	R(KILLED, killed, ENDING, IB_CM_REJ_TIMEOUT)					\
	R(DISPLACED, displaced, ENDING, IB_CM_REJ_TIMEOUT)

#define CM_REASON_CONSTANT(NAME, name, kind, rej) CM_REASON_##NAME,
enum cm_reason {
	CM_REASON_NONE,
	CM_REASONS(CM_REASON_CONSTANT)
	CM_REASON_COUNT
};

struct cm_reason_info {
	const char *name;
	enum cm_reason_kind kind;
	int rej;
};

extern const struct cm_reason_info cm_reasons[CM_REASON_COUNT];

#endif /* CM_REASONS_H */
