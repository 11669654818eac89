// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A record of all that the tests took from the CM, for comparing two CMs.
 * A line is "<what>: <name>=<value> ...". Random values are numbered in order
 * of appearance, which keeps their relations and nothing else.
 */

#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "kit.h"

#define TRANSCRIPT_SIZE SZ_2M

#define SHOW(from, member) transcribe(" " #member "=%#llx", (__force u64)(from)->member)
#define SHOW_AS(prefix, from, member) \
	transcribe(" %s." #member "=%#llx", prefix, (__force u64)(from)->member)

static bool enabled;
module_param_named(transcript, enabled, bool, 0444);
MODULE_PARM_DESC(transcript, "Keep a transcript in debugfs, as ib_timeline_transcript");

static struct debugfs_blob_wrapper blob;
static struct dentry *file;
static u64 randoms[256];
static unsigned int random_count;

void transcribe(const char *format, ...)
{
	va_list args;

	if (!enabled)
		return;
	va_start(args, format);
	blob.size += vscnprintf(blob.data + blob.size,
				TRANSCRIPT_SIZE - blob.size, format, args);
	va_end(args);
	WARN_ONCE(blob.size == TRANSCRIPT_SIZE - 1, "the transcript is full\n");
}

void transcribe_test(const char *name)
{
	random_count = 0;
	transcribe("test %s:\n", name);
}

void transcribe_bytes(const char *name, const void *bytes, size_t size)
{
	const u8 *byte = bytes;

	while (size && !byte[size - 1])
		size--;
	transcribe(" %s=", name);
	while (size--)
		transcribe("%02x", *byte++);
}

void transcribe_random(const char *name, u64 value)
{
	unsigned int i = 0;

	if (!value) {
		transcribe(" %s=0", name);
		return;
	}
	while (i < random_count && randoms[i] != value)
		i++;
	if (i == random_count && !WARN_ON_ONCE(i == ARRAY_SIZE(randoms)))
		randoms[random_count++] = value;
	transcribe(" %s=random%u", name, i + 1);
}

void transcribe_packet(const struct fabric_packet *packet)
{
	const struct ib_mad_hdr *hdr = &packet->hdr;
	char headers[FABRIC_HEADERS_TEXT];

	if (!enabled)
		return;
	fabric_format_headers(headers, sizeof(headers), packet);
	transcribe("packet %s: %s", message_name(message_of(packet)), headers);
	transcribe_bytes("class", hdr, offsetof(struct ib_mad_hdr, tid));
	transcribe_random("tid", be64_to_cpu(hdr->tid));
	SHOW(hdr, resv);
	transcribe(" attr_mod=%#x", be32_to_cpu(hdr->attr_mod));
	transcribe_body(packet);
	transcribe("\n");
}

const char *event_name(enum ib_cm_event_type type)
{
#define NAME(name)[IB_CM_##name] = #name
	static const char * const names[] = {
		NAME(REQ_ERROR), NAME(REQ_RECEIVED), NAME(REP_ERROR),
		NAME(REP_RECEIVED), NAME(RTU_RECEIVED), NAME(USER_ESTABLISHED),
		NAME(DREQ_ERROR), NAME(DREQ_RECEIVED), NAME(DREP_RECEIVED),
		NAME(TIMEWAIT_EXIT), NAME(MRA_RECEIVED), NAME(REJ_RECEIVED),
		NAME(LAP_ERROR), NAME(LAP_RECEIVED), NAME(APR_RECEIVED),
		NAME(SIDR_REQ_ERROR), NAME(SIDR_REQ_RECEIVED),
		NAME(SIDR_REP_RECEIVED),
	};
#undef NAME

	return names[type];
}

static void show_path(const char *name, struct sa_path_rec *path)
{
	if (!path)
		return;
	transcribe(" %s.sgid=%pI6c %s.dgid=%pI6c", name, &path->sgid, name, &path->dgid);
	transcribe(" %s.slid=%#x", name, be32_to_cpu(sa_path_get_slid(path)));
	transcribe(" %s.dlid=%#x", name, be32_to_cpu(sa_path_get_dlid(path)));
	transcribe(" %s.raw_traffic=%u", name, sa_path_get_raw_traffic(path));
	SHOW_AS(name, path, rec_type);
	SHOW_AS(name, path, service_id);
	SHOW_AS(name, path, flow_label);
	SHOW_AS(name, path, hop_limit);
	SHOW_AS(name, path, traffic_class);
	SHOW_AS(name, path, reversible);
	SHOW_AS(name, path, numb_path);
	SHOW_AS(name, path, pkey);
	SHOW_AS(name, path, qos_class);
	SHOW_AS(name, path, sl);
	SHOW_AS(name, path, mtu_selector);
	SHOW_AS(name, path, mtu);
	SHOW_AS(name, path, rate_selector);
	SHOW_AS(name, path, rate);
	SHOW_AS(name, path, packet_life_time_selector);
	SHOW_AS(name, path, packet_life_time);
	SHOW_AS(name, path, preference);
	SHOW_AS(name, path, flags);
}

static void show_req(const struct ib_cm_req_event_param *req)
{
	SHOW(req, bth_pkey);
	SHOW(req, port);
	show_path("primary", req->primary_path);
	show_path("alternate", req->alternate_path);
	SHOW(req, remote_ca_guid);
	SHOW(req, remote_qkey);
	SHOW(req, remote_qpn);
	SHOW(req, qp_type);
	SHOW(req, starting_psn);
	SHOW(req, responder_resources);
	SHOW(req, initiator_depth);
	SHOW(req, local_cm_response_timeout);
	SHOW(req, remote_cm_response_timeout);
	SHOW(req, flow_control);
	SHOW(req, retry_count);
	SHOW(req, rnr_retry_count);
	SHOW(req, srq);
	SHOW(req, ece.vendor_id);
	SHOW(req, ece.attr_mod);
}

static void show_rep(const struct ib_cm_rep_event_param *rep)
{
	SHOW(rep, remote_ca_guid);
	SHOW(rep, remote_qkey);
	SHOW(rep, remote_qpn);
	SHOW(rep, starting_psn);
	SHOW(rep, responder_resources);
	SHOW(rep, initiator_depth);
	SHOW(rep, target_ack_delay);
	SHOW(rep, failover_accepted);
	SHOW(rep, flow_control);
	SHOW(rep, rnr_retry_count);
	SHOW(rep, srq);
	SHOW(rep, ece.vendor_id);
	SHOW(rep, ece.attr_mod);
}

void transcribe_event(const struct event *event)
{
	const typeof(event->param) *param = &event->param;

	if (!enabled)
		return;
	transcribe("event %s: end=%u sgid_index=%d", event_name(event->type),
		   event->end->number, event->sgid_index);
	switch (event->type) {
	case IB_CM_REQ_RECEIVED:
		show_req(&param->req_rcvd);
		break;
	case IB_CM_REP_RECEIVED:
		show_rep(&param->rep_rcvd);
		break;
	case IB_CM_MRA_RECEIVED:
		SHOW(&param->mra_rcvd, service_timeout);
		break;
	case IB_CM_REJ_RECEIVED:
		SHOW(&param->rej_rcvd, reason);
		SHOW(&param->rej_rcvd, ari_length);
		break;
	case IB_CM_LAP_RECEIVED:
		show_path("alternate", param->lap_rcvd.alternate_path);
		break;
	case IB_CM_APR_RECEIVED:
		SHOW(&param->apr_rcvd, ap_status);
		SHOW(&param->apr_rcvd, info_len);
		break;
	case IB_CM_SIDR_REQ_RECEIVED:
		SHOW(&param->sidr_req_rcvd, service_id);
		SHOW(&param->sidr_req_rcvd, bth_pkey);
		SHOW(&param->sidr_req_rcvd, port);
		SHOW(&param->sidr_req_rcvd, pkey);
		break;
	case IB_CM_SIDR_REP_RECEIVED:
		SHOW(&param->sidr_rep_rcvd, status);
		SHOW(&param->sidr_rep_rcvd, qkey);
		SHOW(&param->sidr_rep_rcvd, qpn);
		SHOW(&param->sidr_rep_rcvd, info_len);
		break;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_DREQ_ERROR:
	case IB_CM_LAP_ERROR:
	case IB_CM_SIDR_REQ_ERROR:
		SHOW(param, send_status);
		break;
	default:
		break;
	}
	transcribe_bytes("info", event->info, sizeof(event->info));
	transcribe_bytes("data", event->data, sizeof(event->data));
	transcribe("\n");
}

static void show_address(const char *name, const struct rdma_ah_attr *ah)
{
	transcribe(" %s.dlid=%#x %s.path_bits=%#x", name, rdma_ah_get_dlid(ah),
		   name, rdma_ah_get_path_bits(ah));
	SHOW_AS(name, ah, type);
	SHOW_AS(name, ah, sl);
	SHOW_AS(name, ah, static_rate);
	SHOW_AS(name, ah, port_num);
	SHOW_AS(name, ah, ah_flags);
	if (!(ah->ah_flags & IB_AH_GRH))
		return;
	transcribe(" %s.dgid=%pI6c %s.sgid=%pI6c", name, &ah->grh.dgid, name,
		   &ah->grh.sgid_attr->gid);
	SHOW_AS(name, ah, grh.sgid_index);
	SHOW_AS(name, ah, grh.flow_label);
	SHOW_AS(name, ah, grh.hop_limit);
	SHOW_AS(name, ah, grh.traffic_class);
}

void transcribe_qp(const struct end *end, enum ib_qp_state state,
		   const struct qp_setup *setup)
{
	const struct ib_qp_attr *attr = &setup->attr;

	if (!enabled)
		return;
	transcribe("qp %s: end=%u mask=%#x",
		   state == IB_QPS_INIT ? "INIT" : state == IB_QPS_RTR ? "RTR" : "RTS",
		   end->number, setup->mask);
#define SHOW_IF(bit, member) (setup->mask & IB_QP_##bit ? SHOW(attr, member) : (void)0)
	SHOW_IF(STATE, qp_state);
	SHOW_IF(ACCESS_FLAGS, qp_access_flags);
	SHOW_IF(PKEY_INDEX, pkey_index);
	SHOW_IF(PORT, port_num);
	SHOW_IF(PATH_MTU, path_mtu);
	SHOW_IF(DEST_QPN, dest_qp_num);
	SHOW_IF(RQ_PSN, rq_psn);
	SHOW_IF(SQ_PSN, sq_psn);
	SHOW_IF(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
	SHOW_IF(MAX_QP_RD_ATOMIC, max_rd_atomic);
	SHOW_IF(MIN_RNR_TIMER, min_rnr_timer);
	SHOW_IF(RETRY_CNT, retry_cnt);
	SHOW_IF(RNR_RETRY, rnr_retry);
	SHOW_IF(TIMEOUT, timeout);
	SHOW_IF(PATH_MIG_STATE, path_mig_state);
	SHOW_IF(ALT_PATH, alt_port_num);
	SHOW_IF(ALT_PATH, alt_pkey_index);
	SHOW_IF(ALT_PATH, alt_timeout);
#undef SHOW_IF
	if (setup->mask & IB_QP_AV)
		show_address("ah", &attr->ah_attr);
	if (setup->mask & IB_QP_ALT_PATH)
		show_address("alt_ah", &attr->alt_ah_attr);
	transcribe("\n");
}

int kit_transcript_init(void)
{
	if (!enabled)
		return 0;
	blob.data = vmalloc(TRANSCRIPT_SIZE);
	if (!blob.data)
		return -ENOMEM;
	file = debugfs_create_blob("ib_timeline_transcript", 0400, NULL, &blob);
	return 0;
}

void kit_transcript_exit(void)
{
	debugfs_remove(file);
	vfree(blob.data);
}
