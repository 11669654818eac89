/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Address vectors: where a connection's messages and data go. */
#ifndef CM_AV_H
#define CM_AV_H

#include "peer.h"

/* A P_Key without its membership bit */
#define CM_PARTITION_MASK 0x7fff

/**
 * struct cm_av - one path to a peer; all zeros if there is none
 * @attr: The DGID is filled in even without a GRH. The GID entry is there only if
 *   @owned, and only for QPs and events: messages look theirs up.
 * @peer: Held. CM messages go to its address, and are expected from it.
 * @pkey_epoch: The port's, when @pkey_index was looked up.
 * @pkey: The partition.
 * @pkey_index: Its place in the port's table.
 * @data_dlid: The DLID for the QP if that is not the one in @attr, else 0.
 * @timeout: The path's ACK timeout, as a time code.
 * @owned: It holds its GID entry, and counts among the peer's owners.
 * @lent: A consumer has been given that entry, for a QP.
 */
struct cm_av {
	struct rdma_ah_attr attr;
	struct cm_peer *peer;
	u32 pkey_epoch;
	u16 pkey;
	u16 pkey_index;
	u16 data_dlid;
	u8 timeout;
	bool owned;
	bool lent;
};

int cm_av_from_path(struct cm_av *av, struct cm_device *dev,
		    struct sa_path_rec *path, const struct ib_gid_attr *sgid_attr,
		    bool unsolicited);
int cm_av_from_request(struct cm_av *av, const struct cm_av *from,
		       struct sa_path_rec *path);
enum cm_reason cm_av_from_packet(struct cm_av *av, struct cm_port *port,
				 const struct cm_address *source,
				 const struct ib_mad_recv_wc *wc);
void cm_av_copy(struct cm_av *to, const struct cm_av *from);
void cm_av_move(struct cm_av *to, struct cm_av *from);
void cm_av_disown(struct cm_av *av);
int cm_av_own_again(struct cm_av *av);
void cm_av_release(struct cm_av *av);

enum cm_reason cm_av_refusal(int error, enum cm_reason unusable);
void cm_av_add_ack_delay(struct cm_av *av, u8 ack_delay);
void cm_av_set_data_dlid(struct cm_av *av, u32 dlid);
int cm_av_refresh_pkey(struct cm_av *av);
int cm_av_refresh_gid(struct cm_av *av);
void cm_av_follow_hop(struct cm_av *av, const u8 *mac, u8 hop_limit);
void cm_av_follow_lid(struct cm_av *av, u32 lid);
u64 cm_av_host(const struct cm_av *av, const union ib_gid *gid);
bool cm_av_is_source(const struct cm_av *av, const struct cm_port *port,
		     const struct cm_address *source);

/* For an error in making the address of a primary path */
static inline enum cm_reason cm_av_path_refusal(int error)
{
	return cm_av_refusal(error, error == -ENOENT ? CM_REASON_PKEY_MISSING : CM_REASON_BAD_PATH);
}

static inline bool cm_av_has_grh(const struct cm_av *av)
{
	return av->attr.ah_flags & IB_AH_GRH;
}

/* These two are for RoCE. An address with no MAC has no hop limit either. */
static inline bool cm_ah_has_mac(const struct rdma_ah_attr *attr)
{
	return !is_zero_ether_addr(attr->roce.dmac);
}

static inline void cm_ah_set_hop(struct rdma_ah_attr *attr, const u8 *mac, u8 hop_limit)
{
	if (!cm_ah_has_mac(attr))
		attr->grh.hop_limit = hop_limit;
	memcpy(attr->roce.dmac, mac, ETH_ALEN);
}

#endif /* CM_AV_H */
