// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The numbers that compiled programs depend on. The other cases use names. */

#include <assert.h>
#include <stddef.h>

#include "raw.h"

#define SIZE(name, size)	static_assert(sizeof(struct name) == (size), #name)
#define AT(name, offset, field)	static_assert(offsetof(struct name, field) == (offset), #field)
#define NUMBER(name, number)	static_assert(IB_USER_CM_CMD_##name == (number), #name)

NUMBER(CREATE_ID, 0);
NUMBER(DESTROY_ID, 1);
NUMBER(ATTR_ID, 2);
NUMBER(LISTEN, 3);
NUMBER(NOTIFY, 4);
NUMBER(SEND_REQ, 5);
NUMBER(SEND_REP, 6);
NUMBER(SEND_RTU, 7);
NUMBER(SEND_DREQ, 8);
NUMBER(SEND_DREP, 9);
NUMBER(SEND_REJ, 10);
NUMBER(SEND_MRA, 11);
NUMBER(SEND_LAP, 12);
NUMBER(SEND_APR, 13);
NUMBER(SEND_SIDR_REQ, 14);
NUMBER(SEND_SIDR_REP, 15);
NUMBER(EVENT, 16);
NUMBER(INIT_QP_ATTR, 17);
NUMBER(LISTEN_MATCH, 18);
NUMBER(QUERY_EXTENSIONS, 19);
NUMBER(TAKE_EVENT, 20);
NUMBER(WAIT_EVENT, 21);
NUMBER(SHUTDOWN, 22);
NUMBER(SET_UID, 23);
NUMBER(SET_BACKLOG, 24);
NUMBER(MIGRATE_ID, 25);

SIZE(ib_ucm_cmd_hdr, 8);
AT(ib_ucm_cmd_hdr, 0, cmd);
AT(ib_ucm_cmd_hdr, 4, in);
AT(ib_ucm_cmd_hdr, 6, out);

SIZE(ib_ucm_create_id, 16);
AT(ib_ucm_create_id, 0, uid);
AT(ib_ucm_create_id, 8, response);

SIZE(ib_ucm_create_id_resp, 4);

SIZE(ib_ucm_destroy_id, 16);
AT(ib_ucm_destroy_id, 0, response);
AT(ib_ucm_destroy_id, 8, id);

SIZE(ib_ucm_destroy_id_resp, 4);

SIZE(ib_ucm_attr_id, 16);
AT(ib_ucm_attr_id, 0, response);
AT(ib_ucm_attr_id, 8, id);

SIZE(ib_ucm_attr_id_resp, 24);
AT(ib_ucm_attr_id_resp, 0, service_id);
AT(ib_ucm_attr_id_resp, 8, service_mask);
AT(ib_ucm_attr_id_resp, 16, local_id);
AT(ib_ucm_attr_id_resp, 20, remote_id);

SIZE(ib_ucm_listen, 24);
AT(ib_ucm_listen, 0, service_id);
AT(ib_ucm_listen, 8, service_mask);
AT(ib_ucm_listen, 16, id);

SIZE(ib_ucm_notify, 8);
AT(ib_ucm_notify, 0, id);
AT(ib_ucm_notify, 4, event);

SIZE(ib_ucm_req, 64);
AT(ib_ucm_req, 0, id);
AT(ib_ucm_req, 4, qpn);
AT(ib_ucm_req, 8, qp_type);
AT(ib_ucm_req, 12, psn);
AT(ib_ucm_req, 16, sid);
AT(ib_ucm_req, 24, data);
AT(ib_ucm_req, 32, primary_path);
AT(ib_ucm_req, 40, alternate_path);
AT(ib_ucm_req, 48, len);
AT(ib_ucm_req, 49, peer_to_peer);
AT(ib_ucm_req, 50, responder_resources);
AT(ib_ucm_req, 51, initiator_depth);
AT(ib_ucm_req, 52, remote_cm_response_timeout);
AT(ib_ucm_req, 53, flow_control);
AT(ib_ucm_req, 54, local_cm_response_timeout);
AT(ib_ucm_req, 55, retry_count);
AT(ib_ucm_req, 56, rnr_retry_count);
AT(ib_ucm_req, 57, max_cm_retries);
AT(ib_ucm_req, 58, srq);

SIZE(ib_ucm_rep, 40);
AT(ib_ucm_rep, 0, uid);
AT(ib_ucm_rep, 8, data);
AT(ib_ucm_rep, 16, id);
AT(ib_ucm_rep, 20, qpn);
AT(ib_ucm_rep, 24, psn);
AT(ib_ucm_rep, 28, len);
AT(ib_ucm_rep, 29, responder_resources);
AT(ib_ucm_rep, 30, initiator_depth);
AT(ib_ucm_rep, 31, target_ack_delay);
AT(ib_ucm_rep, 32, failover_accepted);
AT(ib_ucm_rep, 33, flow_control);
AT(ib_ucm_rep, 34, rnr_retry_count);
AT(ib_ucm_rep, 35, srq);

SIZE(ib_ucm_private_data, 16);
AT(ib_ucm_private_data, 0, data);
AT(ib_ucm_private_data, 8, id);
AT(ib_ucm_private_data, 12, len);

SIZE(ib_ucm_info, 32);
AT(ib_ucm_info, 0, id);
AT(ib_ucm_info, 4, status);
AT(ib_ucm_info, 8, info);
AT(ib_ucm_info, 16, data);
AT(ib_ucm_info, 24, info_len);
AT(ib_ucm_info, 25, data_len);

SIZE(ib_ucm_mra, 16);
AT(ib_ucm_mra, 0, data);
AT(ib_ucm_mra, 8, id);
AT(ib_ucm_mra, 12, len);
AT(ib_ucm_mra, 13, timeout);

SIZE(ib_ucm_lap, 24);
AT(ib_ucm_lap, 0, path);
AT(ib_ucm_lap, 8, data);
AT(ib_ucm_lap, 16, id);
AT(ib_ucm_lap, 20, len);

SIZE(ib_ucm_sidr_req, 40);
AT(ib_ucm_sidr_req, 0, id);
AT(ib_ucm_sidr_req, 4, timeout);
AT(ib_ucm_sidr_req, 8, sid);
AT(ib_ucm_sidr_req, 16, data);
AT(ib_ucm_sidr_req, 24, path);
AT(ib_ucm_sidr_req, 34, len);
AT(ib_ucm_sidr_req, 35, max_cm_retries);

SIZE(ib_ucm_sidr_rep, 40);
AT(ib_ucm_sidr_rep, 0, id);
AT(ib_ucm_sidr_rep, 4, qpn);
AT(ib_ucm_sidr_rep, 8, qkey);
AT(ib_ucm_sidr_rep, 12, status);
AT(ib_ucm_sidr_rep, 16, info);
AT(ib_ucm_sidr_rep, 24, data);
AT(ib_ucm_sidr_rep, 32, info_len);
AT(ib_ucm_sidr_rep, 33, data_len);

SIZE(ib_ucm_event_get, 32);
AT(ib_ucm_event_get, 0, response);
AT(ib_ucm_event_get, 8, data);
AT(ib_ucm_event_get, 16, info);
AT(ib_ucm_event_get, 24, data_len);
AT(ib_ucm_event_get, 25, info_len);

SIZE(ib_ucm_init_qp_attr, 16);
AT(ib_ucm_init_qp_attr, 0, response);
AT(ib_ucm_init_qp_attr, 8, id);
AT(ib_ucm_init_qp_attr, 12, qp_state);

SIZE(ib_ucm_listen_match, 152);
AT(ib_ucm_listen_match, 0, service_id);
AT(ib_ucm_listen_match, 8, service_mask);
AT(ib_ucm_listen_match, 16, id);
AT(ib_ucm_listen_match, 20, flags);
AT(ib_ucm_listen_match, 24, data);
AT(ib_ucm_listen_match, 88, data_mask);

SIZE(ib_ucm_query_extensions, 8);

SIZE(ib_ucm_query_extensions_resp, 8);

SIZE(ib_ucm_flags, 4);

SIZE(ib_ucm_set_uid, 16);
AT(ib_ucm_set_uid, 0, uid);
AT(ib_ucm_set_uid, 8, id);
AT(ib_ucm_set_uid, 12, flags);

SIZE(ib_ucm_set_backlog, 8);
AT(ib_ucm_set_backlog, 0, id);
AT(ib_ucm_set_backlog, 4, backlog);

SIZE(ib_ucm_migrate_id, 8);
AT(ib_ucm_migrate_id, 0, id);
AT(ib_ucm_migrate_id, 4, fd);

SIZE(ib_ucm_take_event_resp, 200);
AT(ib_ucm_take_event_resp, 192, info_len);

SIZE(ib_user_path_rec, 64);

SIZE(ib_uverbs_qp_attr, 144);

SIZE(ib_ucm_event_resp, 192);
AT(ib_ucm_event_resp, 0, uid);
AT(ib_ucm_event_resp, 8, id);
AT(ib_ucm_event_resp, 12, event);
AT(ib_ucm_event_resp, 16, present);
AT(ib_ucm_event_resp, 24, u.send_status);
AT(ib_ucm_event_resp, 24, u.req_resp.primary_path);
AT(ib_ucm_event_resp, 88, u.req_resp.alternate_path);
AT(ib_ucm_event_resp, 152, u.req_resp.remote_ca_guid);
AT(ib_ucm_event_resp, 160, u.req_resp.remote_qkey);
AT(ib_ucm_event_resp, 164, u.req_resp.remote_qpn);
AT(ib_ucm_event_resp, 168, u.req_resp.qp_type);
AT(ib_ucm_event_resp, 172, u.req_resp.starting_psn);
AT(ib_ucm_event_resp, 176, u.req_resp.responder_resources);
AT(ib_ucm_event_resp, 177, u.req_resp.initiator_depth);
AT(ib_ucm_event_resp, 178, u.req_resp.local_cm_response_timeout);
AT(ib_ucm_event_resp, 179, u.req_resp.flow_control);
AT(ib_ucm_event_resp, 180, u.req_resp.remote_cm_response_timeout);
AT(ib_ucm_event_resp, 181, u.req_resp.retry_count);
AT(ib_ucm_event_resp, 182, u.req_resp.rnr_retry_count);
AT(ib_ucm_event_resp, 183, u.req_resp.srq);
AT(ib_ucm_event_resp, 184, u.req_resp.port);
AT(ib_ucm_event_resp, 24, u.rep_resp.remote_ca_guid);
AT(ib_ucm_event_resp, 32, u.rep_resp.remote_qkey);
AT(ib_ucm_event_resp, 36, u.rep_resp.remote_qpn);
AT(ib_ucm_event_resp, 40, u.rep_resp.starting_psn);
AT(ib_ucm_event_resp, 44, u.rep_resp.responder_resources);
AT(ib_ucm_event_resp, 45, u.rep_resp.initiator_depth);
AT(ib_ucm_event_resp, 46, u.rep_resp.target_ack_delay);
AT(ib_ucm_event_resp, 47, u.rep_resp.failover_accepted);
AT(ib_ucm_event_resp, 48, u.rep_resp.flow_control);
AT(ib_ucm_event_resp, 49, u.rep_resp.rnr_retry_count);
AT(ib_ucm_event_resp, 50, u.rep_resp.srq);
AT(ib_ucm_event_resp, 24, u.rej_resp.reason);
AT(ib_ucm_event_resp, 24, u.mra_resp.timeout);
AT(ib_ucm_event_resp, 24, u.lap_resp.path);
AT(ib_ucm_event_resp, 24, u.apr_resp.status);
AT(ib_ucm_event_resp, 24, u.sidr_req_resp.pkey);
AT(ib_ucm_event_resp, 26, u.sidr_req_resp.port);
AT(ib_ucm_event_resp, 24, u.sidr_rep_resp.status);
AT(ib_ucm_event_resp, 28, u.sidr_rep_resp.qkey);
AT(ib_ucm_event_resp, 32, u.sidr_rep_resp.qpn);

#ifdef __x86_64__
SIZE(ib_cm_device, 16);
SIZE(ib_cm_id, 24);
SIZE(ib_cm_attr_param, 24);
SIZE(ib_cm_req_param, 64);
SIZE(ib_cm_rep_param, 24);
SIZE(ib_cm_sidr_req_param, 40);
SIZE(ib_cm_sidr_rep_param, 48);
SIZE(ib_cm_event, 88);
SIZE(ib_cm_req_event_param, 64);
SIZE(ib_cm_rep_event_param, 24);
SIZE(ib_cm_rej_event_param, 24);
SIZE(ib_cm_mra_event_param, 1);
SIZE(ib_cm_lap_event_param, 8);
SIZE(ib_cm_apr_event_param, 24);
SIZE(ib_cm_sidr_req_event_param, 16);
SIZE(ib_cm_sidr_rep_event_param, 32);
#endif
