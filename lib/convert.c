// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Between the kernel's records and those of libibverbs, whose own converters
 * are declared in no header that it installs.
 */

#include <string.h>

#include "internal.h"

/* The two path records name their fields alike, but order them differently. */
#define COPY_PATH(to, from) do {					\
	memcpy(&(to)->dgid, &(from)->dgid, sizeof((to)->dgid));		\
	memcpy(&(to)->sgid, &(from)->sgid, sizeof((to)->sgid));		\
	(to)->dlid = (from)->dlid;					\
	(to)->slid = (from)->slid;					\
	(to)->raw_traffic = (from)->raw_traffic;			\
	(to)->flow_label = (from)->flow_label;				\
	(to)->reversible = (from)->reversible;				\
	(to)->mtu = (from)->mtu;					\
	(to)->pkey = (from)->pkey;					\
	(to)->hop_limit = (from)->hop_limit;				\
	(to)->traffic_class = (from)->traffic_class;			\
	(to)->numb_path = (from)->numb_path;				\
	(to)->sl = (from)->sl;						\
	(to)->mtu_selector = (from)->mtu_selector;			\
	(to)->rate_selector = (from)->rate_selector;			\
	(to)->rate = (from)->rate;					\
	(to)->packet_life_time_selector = (from)->packet_life_time_selector; \
	(to)->packet_life_time = (from)->packet_life_time;		\
	(to)->preference = (from)->preference;				\
} while (0)

/* Returns the address to put in a command: that of to, or 0 for no path. */
uint64_t ibcm_path_to_kernel(struct ib_user_path_rec *to,
			     const struct ibv_sa_path_rec *from)
{
	if (!from)
		return 0;
	COPY_PATH(to, from);
	return ibcm_address(to);
}

void ibcm_path_from_kernel(struct ibv_sa_path_rec *to,
			   const struct ib_user_path_rec *from)
{
	COPY_PATH(to, from);
}

static void ah_attr_from_kernel(struct ibv_ah_attr *to,
				const struct ib_uverbs_ah_attr *from)
{
	memcpy(&to->grh.dgid, from->grh.dgid, sizeof(to->grh.dgid));
	to->grh.flow_label = from->grh.flow_label;
	to->grh.sgid_index = from->grh.sgid_index;
	to->grh.hop_limit = from->grh.hop_limit;
	to->grh.traffic_class = from->grh.traffic_class;
	to->dlid = from->dlid;
	to->sl = from->sl;
	to->src_path_bits = from->src_path_bits;
	to->static_rate = from->static_rate;
	to->is_global = from->is_global;
	to->port_num = from->port_num;
}

void ibcm_qp_attr_from_kernel(struct ibv_qp_attr *to,
			      const struct ib_uverbs_qp_attr *from)
{
	/* An old program's structure may end before rate_limit. */
	memset(to, 0, offsetof(struct ibv_qp_attr, rate_limit));

	to->qp_state = from->qp_state;
	to->path_mtu = from->path_mtu;
	to->path_mig_state = from->path_mig_state;
	to->rq_psn = from->rq_psn;
	to->sq_psn = from->sq_psn;
	to->dest_qp_num = from->dest_qp_num;
	to->qp_access_flags = from->qp_access_flags;
	ah_attr_from_kernel(&to->ah_attr, &from->ah_attr);
	ah_attr_from_kernel(&to->alt_ah_attr, &from->alt_ah_attr);
	to->pkey_index = from->pkey_index;
	to->alt_pkey_index = from->alt_pkey_index;
	to->max_rd_atomic = from->max_rd_atomic;
	to->max_dest_rd_atomic = from->max_dest_rd_atomic;
	to->min_rnr_timer = from->min_rnr_timer;
	to->port_num = from->port_num;
	to->timeout = from->timeout;
	to->retry_cnt = from->retry_cnt;
	to->rnr_retry = from->rnr_retry;
	to->alt_port_num = from->alt_port_num;
	to->alt_timeout = from->alt_timeout;
}
