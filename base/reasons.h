/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Every cause for which the CM itself drops, refuses or wonders at a message. */
#ifndef CM_REASONS_H
#define CM_REASONS_H

/* R(NAME, name): the peer is told nothing. */
#define CM_DROPS(R)							\
	R(SHORT_PACKET, short_packet)					\
	R(UNKNOWN_ATTRIBUTE, unknown_attribute)				\
	R(MALFORMED, malformed)						\
	R(NO_LOCAL_ADDRESS, no_local_address)				\
	R(NO_ROUTE, no_route)						\
	R(MAC_CHANGED, mac_changed)					\
	R(UNKNOWN_ID, unknown_id)					\
	R(WRONG_SOURCE, wrong_source)					\
	R(WRONG_STATE, wrong_state)					\
	R(WRONG_QPN, wrong_qpn)						\
	R(WRONG_TRANSACTION, wrong_transaction)				\
	R(DUPLICATE, duplicate)						\
	R(LATE_COPY, late_copy)						\
	R(REMOTE_ID_IN_USE, remote_id_in_use)				\
	R(CROSSED, crossed)						\
	R(PEER_NOT_READY, peer_not_ready)				\
	R(STALE_UNCONFIRMED, stale_unconfirmed)				\
	R(REQUEST_WITHDRAWN, request_withdrawn)				\
	R(REQUEST_EXPIRED, request_expired)				\
	R(LAP_ON_ROCE, lap_on_roce)					\
	R(NO_MEMORY, no_memory)						\
	R(BACKLOG_FULL, backlog_full)					\
	R(DEVICE_REMOVED, device_removed)				\
	R(NO_ADDRESS_HANDLE, no_address_handle)				\
	R(PKEY_REMOVED, pkey_removed)					\
	R(SEND_FAILED, send_failed)					\
	R(PORT_REQUEST_LIMIT, port_request_limit)			\
	R(SOURCE_REQUEST_LIMIT, source_request_limit)			\
	R(PORT_REPLY_LIMIT, port_reply_limit)				\
	R(SOURCE_REPLY_LIMIT, source_reply_limit)			\
	R(SEND_LIMIT, send_limit)					\
	R(PEER_LIMIT, peer_limit)					\
	R(EARLY_RESEND_LIMIT, early_resend_limit)			\
	R(PORT_EARLY_RESEND_LIMIT, port_early_resend_limit)		\
	R(CLOSING_LIMIT, closing_limit)					\
	R(REMEMBER_LIMIT, remember_limit)				\
	R(PEER_TIMEOUT_LIMIT, peer_timeout_limit)

/* R(NAME, name): the peer gets a REJ, or a SIDR_REP or APR that says no. */
#define CM_REJECTS(R)							\
	R(NO_LISTENER, no_listener)					\
	R(STALE_QPN, stale_qpn)						\
	R(BAD_TRANSPORT, bad_transport)					\
	R(BAD_PATH, bad_path)						\
	R(BAD_ALTERNATE_PATH, bad_alternate_path)			\
	R(PKEY_MISSING, pkey_missing)					\
	R(PKEY_MISMATCH, pkey_mismatch)					\
	R(NO_CONNECTION, no_connection)					\
	R(SELF_CONNECTION, self_connection)				\
	R(CROSSED_LAP, crossed_lap)					\
	R(NO_ANSWER, no_answer)						\
	R(WITHDRAWN, withdrawn)						\
	R(ID_DESTROYED, id_destroyed)

/* R(NAME, name): the message is taken all the same. */
#define CM_ODDITIES(R)							\
	R(ZERO_ID, zero_id)						\
	R(LENGTH, length)						\
	R(VLAN, vlan)							\
	R(NEW_LID, new_lid)

#define CM_REASON_CONSTANT(NAME, name) CM_REASON_##NAME,
enum cm_reason {
	CM_REASON_NONE,
	CM_DROPS(CM_REASON_CONSTANT)
	CM_REJECTS(CM_REASON_CONSTANT)
	CM_ODDITIES(CM_REASON_CONSTANT)
	CM_REASONS
};

/* The rejects and the oddities begin with these. */
#define cm_reason_is_drop(reason) ((reason) < CM_REASON_NO_LISTENER)
#define cm_reason_is_oddity(reason) ((reason) >= CM_REASON_ZERO_ID)

#endif /* CM_REASONS_H */
