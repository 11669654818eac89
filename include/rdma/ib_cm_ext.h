/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Calls that this CM adds to those of <rdma/ib_cm.h>.
 *
 * For all of them, as for the stock calls: a handler is never called from
 * inside a call, and the events of one id are delivered one at a time, in
 * order, in process context.
 */
#ifndef IB_CM_EXT_H
#define IB_CM_EXT_H

#include <linux/uidgid.h>
#include <rdma/ib_cm.h>

#define IB_CM_PRIVATE_DATA_COMPARE_SIZE 64

/**
 * struct ib_cm_private_data_compare - what a request's private data must be
 * @data: The wanted value of the first 64 bytes.
 * @mask: The bits of those bytes that count.
 */
struct ib_cm_private_data_compare {
	u8 data[IB_CM_PRIVATE_DATA_COMPARE_SIZE];
	u8 mask[IB_CM_PRIVATE_DATA_COMPARE_SIZE];
};

/**
 * ib_cm_listen_match - Listen for the REQs and SIDR_REQs that match a pattern.
 * @cm_id: An idle id.
 * @service_id: The service ID, or IB_CM_ASSIGN_SERVICE_ID to be given one.
 * @service_mask: The bits of the service ID that count; 0 means all of them.
 * @compare: The private data to match, or NULL for any.
 *
 * The masked or assigned service ID is left in @cm_id->service_id.
 *
 * Context: Any.
 * Return: 0; -EBUSY if some request could match both this listen and another
 * on the device; -EINVAL if the id is not idle, or the service ID lies among
 * the assigned ones; -ENOSPC if the device has its limit of distinct masks;
 * -ENOMEM. A failure leaves the id as it was.
 */
int ib_cm_listen_match(struct ib_cm_id *cm_id, __be64 service_id,
		       __be64 service_mask,
		       const struct ib_cm_private_data_compare *compare);

/**
 * ib_send_cm_req_peer_to_peer - Connect to a peer that is connecting to us.
 * @cm_id: An idle id.
 * @param: As for ib_send_cm_req(). Both ends give the same service ID.
 *
 * Neither end listens. The end with the larger CA GUID, or if those are equal
 * the larger QPN, gets IB_CM_REP_RECEIVED. The other gets IB_CM_REQ_RECEIVED
 * on @cm_id itself, with a NULL listen_id, and answers it as any request.
 * A peer that says it has no such service is taken not to be ready yet, so
 * the REQ is repeated until its retries run out.
 *
 * Context: May sleep.
 * Return: As ib_send_cm_req().
 */
int ib_send_cm_req_peer_to_peer(struct ib_cm_id *cm_id,
				struct ib_cm_req_param *param);

/**
 * ib_send_cm_req_for_user - Send a REQ whose QPN a user has chosen.
 * @cm_id: An idle id.
 * @param: As for ib_send_cm_req().
 * @peer_to_peer: Act as ib_send_cm_req_peer_to_peer().
 * @user: The user; or INVALID_UID to be trusted, as the stock calls are.
 *
 * A peer ends a connection whose QPN it is offered again. So the QPN must not
 * be in a live connection of another user or of a trusted consumer, unless one
 * of @user's processes has that QP. A connection whose user does not have its
 * QP is ended when the QP's owner, or a trusted consumer, names the same QPN.
 *
 * Context: May sleep.
 * Return: As ib_send_cm_req(), or -EADDRINUSE.
 */
int ib_send_cm_req_for_user(struct ib_cm_id *cm_id, struct ib_cm_req_param *param,
			    bool peer_to_peer, kuid_t user);

/**
 * ib_send_cm_rep_for_user - Send a REP whose QPN a user has chosen.
 * @cm_id: An id that has reported IB_CM_REQ_RECEIVED.
 * @param: As for ib_send_cm_rep().
 * @user: As for ib_send_cm_req_for_user(), whose rules apply.
 *
 * Context: May sleep.
 * Return: As ib_send_cm_rep(), or -EADDRINUSE.
 */
int ib_send_cm_rep_for_user(struct ib_cm_id *cm_id, struct ib_cm_rep_param *param,
			    kuid_t user);

/**
 * ib_send_cm_lap - Propose a new alternate path.
 * @cm_id: An established id with no LAP in progress.
 * @alternate_path: The path. It takes the connection's P_Key and MTU.
 * @private_data: Optional data for the peer.
 * @private_data_len: At most IB_CM_LAP_PRIVATE_DATA_SIZE.
 *
 * Ends in IB_CM_APR_RECEIVED or IB_CM_LAP_ERROR, unless the connection ends
 * first. If the LAPs of both ends cross, the active side's goes ahead and the
 * passive side's is answered with IB_CM_APR_REJECT.
 *
 * Context: May sleep.
 * Return: 0; -EINVAL for a wrong state or parameter; -EOPNOTSUPP on RoCE;
 * -ENOENT if the path's port lacks the P_Key; -ENOMEM.
 */
int ib_send_cm_lap(struct ib_cm_id *cm_id, struct sa_path_rec *alternate_path,
		   const void *private_data, u8 private_data_len);

/**
 * ib_send_cm_apr - Answer a LAP.
 * @cm_id: An id that has reported IB_CM_LAP_RECEIVED.
 * @status: IB_CM_APR_SUCCESS makes the proposed path the alternate one; any
 *   other value keeps the earlier alternate path.
 * @info: Optional additional information.
 * @info_length: At most IB_CM_APR_INFO_LENGTH.
 * @private_data: Optional data for the peer.
 * @private_data_len: At most IB_CM_APR_PRIVATE_DATA_SIZE.
 *
 * Context: Any.
 * Return: 0; -EINVAL for a wrong state or parameter; -ENOMEM.
 */
int ib_send_cm_apr(struct ib_cm_id *cm_id, enum ib_cm_apr_status status,
		   const void *info, u8 info_length, const void *private_data,
		   u8 private_data_len);

/*
 * Does nothing. If a module that calls it is loaded on the kernel's own ib_cm,
 * the log names this among the unknown symbols, and so gives the cause.
 */
void ib_cm_must_be_the_replacement_not_the_kernels_own(void);

#endif /* IB_CM_EXT_H */
