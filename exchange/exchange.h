/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What each exchange of messages does. The layer above includes only this. */
#ifndef CM_EXCHANGE_H
#define CM_EXCHANGE_H

#include "conn/conn.h"

int cm_connect(struct cm_id *id, struct ib_cm_req_param *param, bool peer_to_peer, kuid_t user);
int cm_accept(struct cm_id *id, const struct ib_cm_rep_param *param, kuid_t user);
int cm_resolve_service(struct cm_id *id, struct ib_cm_sidr_req_param *param);
int cm_send_lap(struct cm_id *id, const struct sa_path_rec *path, struct ib_mad *lap);

void cm_receive(struct cm_rx *rx);

/* For the operator. These may sleep. */
int cm_rules_changed(void);
int cm_probe_now(struct cm_id *id);
int cm_kill(struct cm_id *id);

#endif /* CM_EXCHANGE_H */
