// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds which of the operator's settings apply to a request or a connection. */
#include "encode.h"
#include "ip_header.h"
#include "settings.h"

/* With dead-after alone, a host is asked this often within that time. */
#define CM_PROBES_PER_DEAD_AFTER 3

static u64 cm_request_service(const struct ib_mad *request)
{
	return cm_msg_type(request) == CM_MSG_REQ ? CM_GET(REQ_SERVICE_ID, request) :
						    CM_GET(SIDR_REQ_SERVICE_ID, request);
}

/* The peer's IP address, if rdma_cm's header has one; else zeros */
static union ib_gid cm_request_peer_ip(const struct ib_mad *request, bool received)
{
	return cm_header_address(cm_request_service(request),
				 cm_field_bytes(cm_msg_private_data(cm_msg_type(request)), request),
				 received);
}

static void cm_traits_add(struct cm_traits *traits, const void *address)
{
	union ib_gid *next = &traits->addresses[traits->address_count];

	memcpy(next, address, sizeof(*next));
	traits->address_count += next->global.subnet_prefix || next->global.interface_id;
}

/* Fills in what the path's peer says. Returns the rules of its namespace, or NULL. */
static const struct cm_rules *cm_traits_init(struct cm_traits *traits, const struct cm_av *av,
					     u64 service_id)
{
	const struct cm_peer *peer = av->peer;
	struct ib_device *ib = peer->port->dev->ib;

	traits->device = ib->name;
	traits->service_id = service_id;
	traits->port = peer->port->num;
	traits->lid = rdma_ah_get_dlid(&av->attr);
	traits->address_count = 0;
	cm_traits_add(traits, &peer->address.gid);
	return cm_policy_rules(peer->port->roce ? peer->address.net_cookie :
			       cm_compat_net_cookie(read_pnet(&ib->coredev.rdma_net)));
}

static void cm_imply_keepalive(struct cm_settings *settings)
{
	if (!settings->value[CM_DEAD_AFTER] || settings->given & BIT(CM_KEEPALIVE))
		return;
	settings->given |= BIT(CM_KEEPALIVE);
	settings->value[CM_KEEPALIVE] = max_t(u32, IB_CM_MIN_KEEPALIVE_MS,
					      settings->value[CM_DEAD_AFTER] /
					      CM_PROBES_PER_DEAD_AFTER);
}

/**
 * cm_request_settings - find the settings for a new request, and count the rules' hits
 * @av: Our request's path, or the way back to a received one's sender.
 * @request: The REQ or SIDR_REQ.
 * @received: It is the peer's.
 * @settings: All zeros; gains the result.
 *
 * Context: Under RCU, until the id has the settings. A change of the rules waits for
 * that before it looks for connections.
 * Return: The number of the rule that denies it, or 0.
 */
u32 cm_request_settings(const struct cm_av *av, const struct ib_mad *request, bool received,
			struct cm_settings *settings)
{
	u32 wanted = CM_ALL_SETTINGS & ~(received ? 0 : BIT(CM_DENY));
	struct cm_traits traits __uninitialized;
	const struct cm_rules *rules = cm_traits_init(&traits, av, cm_request_service(request));
	union ib_gid ip;
	u32 denial;

	if (!rules)
		return 0;
	if (!av->peer->port->roce) {
		cm_traits_add(&traits, received && cm_msg_type(request) == CM_MSG_REQ ?
			      CM_BYTES(REQ_PRIMARY_LOCAL_PORT_GID, request) : &av->attr.grh.dgid);
		ip = cm_request_peer_ip(request, received);
		cm_traits_add(&traits, &ip);
	}
	if (traits.service_id != CM_HOST_CHECK_SERVICE)
		wanted |= CM_COUNT_HITS;
	denial = cm_rules_apply(rules, &traits, wanted, settings);
	settings->given &= ~BIT(CM_DENY);
	cm_imply_keepalive(settings);
	return denial;
}

/* What the present rules give an id that has a path, of CM_LIVE_SETTINGS */
void cm_id_live_settings(const struct cm_id *id, struct cm_settings *settings)
	__must_hold(&id->lock)
{
	struct cm_traits traits;
	const struct cm_rules *rules = cm_traits_init(&traits, &id->av,
						      be64_to_cpu(id->public.service_id));

	lockdep_assert_held(&id->lock);
	*settings = (struct cm_settings){};
	if (!rules)
		return;
	if (!id->av.peer->port->roce) {
		cm_traits_add(&traits, &id->av.attr.grh.dgid);
		cm_traits_add(&traits, &id->peer_ip);
	}
	cm_rules_apply(rules, &traits, CM_LIVE_SETTINGS, settings);
	cm_imply_keepalive(settings);
}

/* The id has just taken the @request's path. If it has no policy, @settings is empty. */
void cm_id_take_settings(struct cm_id *id, const struct cm_settings *settings,
			 const struct ib_mad *request)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	id->peer_ip = id->av.peer->port->roce ? (union ib_gid){} :
						cm_request_peer_ip(request, id->passive);
	if (!id->policy)
		return;
	id->policy->settings = *settings;
	id->policy->limit = (struct cm_time_limit){};
	memset_after(&id->policy->probe, 0, used);
}

void cm_id_change_settings(struct cm_id *id, const struct cm_settings *live)
	__must_hold(&id->lock)
{
	struct cm_settings *settings = &id->policy->settings;
	bool new_interval = settings->value[CM_KEEPALIVE] != live->value[CM_KEEPALIVE];
	unsigned long changing = CM_LIVE_SETTINGS;
	unsigned int setting;

	lockdep_assert_held(&id->lock);
	settings->given = (settings->given & ~CM_LIVE_SETTINGS) | live->given;
	for_each_set_bit(setting, &changing, CM_SETTING_COUNT)
		settings->value[setting] = live->value[setting];
	if (new_interval)
		cm_probe_restart(id);
}
