// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The causes that ibcm why names, in words. */
#include <errno.h>

#include "why.h"

/* The reasons in a REJ, and the statuses in a SIDR_REP, that have advice */
enum {
	REJ_TIMEOUT = 4, REJ_UNSUPPORTED = 5, REJ_SERVICE_ID = 8, REJ_STALE = 10, REJ_GID = 12,
	REJ_CONSUMER = 28,
};

enum { SIDR_UNSUPPORTED = 1, SIDR_REJECT = 2 };

static bool is_active(json_object *failure)
{
	return text_is(failure, "role", "active");
}

static bool has_data(json_object *failure)
{
	return field(failure, "has_data");
}

static bool has_ip_header(json_object *failure)
{
	return field(failure, "asked_for");
}

static bool is_iser(json_object *failure)
{
	return has_port(failure, ISER_PORT) && !has_data(failure);
}

static bool is_nfs(json_object *failure)
{
	return has_port(failure, NFS_PORT);
}

static bool is_about_rep(json_object *failure)
{
	return text_is(failure, "message", "REP");
}

static bool is_about_dreq(json_object *failure)
{
	return text_is(failure, "message", "DREQ");
}

static bool heard_mra(json_object *failure)
{
	return text_is(failure, "heard", "mra");
}

static bool heard_other(json_object *failure)
{
	return text_is(failure, "heard", "other");
}

/* A slow server's CM answers a copy of the request with an MRA. */
static bool copies_drew_nothing(json_object *failure)
{
	return !field(failure, "heard") && number_of(failure, "resends");
}

static bool is_roce(json_object *failure)
{
	return text_is(failure, "link", "roce");
}

static bool is_infiniband(json_object *failure)
{
	return text_is(failure, "link", "infiniband");
}

static bool has_no_lid(json_object *failure)
{
	return is_infiniband(failure) && !field(failure, "peer_lid");
}

/* A server names its QP in the REP. */
static bool had_answered(json_object *failure)
{
	return !is_active(failure) && field(failure, "qpn");
}

static bool had_not_answered(json_object *failure)
{
	return !is_active(failure) && !field(failure, "qpn");
}

#define IF_CHECK_PASSES " If it passes, see `ibcm why` on the peer: its backlog may be full."
#define SILENCE_ON_ROCE									\
	"Run {check}. If it fails, a firewall may drop UDP 4791, the MAC may be wrong, or "	\
	"the peer is down or has no RDMA device, CM or way back." IF_CHECK_PASSES
#define SILENCE_ON_INFINIBAND								\
	"Run {check}. If it fails, the peer is down, has no CM, or is not in partition "	\
	"{pkey}." IF_CHECK_PASSES " Or it no longer has LID {peer_lid}."
#define OLD_LID										\
	"The client's path is out of date: this port has that GID's old LID, or the "		\
	"subnet's prefix has changed."

/* The first cause applies whose conditions all hold. sentence.c says what the braces mean. */
static const struct cause {
	const char *name;
	const char *explanation;
	const char *check;
	/* Conditions. The CM's reason is the cause's name, unless it is given. */
	const char *reason;
	bool (*when)(json_object *failure);
	bool on_roce;
	unsigned int rej;
	unsigned int sidr;
	unsigned int error;
	/* The module parameter, for a limit */
	const char *limit;
	bool lists_listeners;
} causes[] = {
	{ "no_listener",
	  "A request for {service} was meant for the GID {asked_for}, which this port does not have.",
	  OLD_LID, .when = is_for_another_gid },
	{ "no_listener",
	  "A request came for {service}, the port of NFS over RDMA, but nothing listens for it on {device}.",
	  "Does /proc/fs/nfsd/portlist have \"rdma 20049\"? If not, set rdma=y in /etc/nfs.conf, and restart the NFS server.",
	  .when = is_nfs, .lists_listeners = true },
	{ "no_listener",
	  "A request came for {service}, but nothing listens for it on {device}.",
	  "Is the server running, and bound to an address of {device}? See `ibcm listeners`.",
	  .lists_listeners = true },
	{ .reason = "consumer_rejected", .rej = REJ_SERVICE_ID, .sidr = SIDR_UNSUPPORTED },
	{ "peer_no_listener",
	  "The peer has no listener for {service} on the device that the request reached.",
	  "Is the server running on that adapter? See `ibcm why` on the peer. If that has nothing, LID {peer_lid} is now another host's.",
	  "peer_rejected", is_infiniband, .rej = REJ_SERVICE_ID, .sidr = SIDR_UNSUPPORTED },
	{ "peer_no_listener",
	  "The peer has no listener for {service} on the device that the request reached.",
	  "Is the server running, with RDMA, at that address and port? See `ibcm why` on the peer.",
	  "peer_rejected", .rej = REJ_SERVICE_ID, .sidr = SIDR_UNSUPPORTED },

	/* rdma_cm has refused it, and no program has heard of it. */
	{ "wrong_address",
	  "A request came for {service} at {asked_for}, and no listener for that service has this address. No program heard of it.",
	  "Bind the server to {asked_for} or to any address of that family, in this network namespace; or connect to the address that it has. If they match, the server has been restarted since, or wants another kind of QP.",
	  "turned_away", has_ip_header, .error = EINVAL, .lists_listeners = true },
	{ "wrong_interface",
	  "A request came through {interface}, but no route back to {peer} leaves by that interface, or it is down. So rdma_cm refused it, and no program heard of it.",
	  "`ip route get {$peer} from {$asked_for}` shows the way back. Add a route to {peer} through the interface that has {asked_for}.",
	  "turned_away", .error = EHOSTUNREACH },
	{ "no_interface",
	  "A request came for {asked_for} in partition {pkey}, but rdma_cm has no such address on {device}. No program heard of it.",
	  "Is {asked_for} on an interface of {device}, and is that up? On InfiniBand, two interfaces in one subnet may answer ARP for each other: see arp_ignore. On RoCE, see `cma_roce_mode`.",
	  "turned_away", .error = ENODEV },
	{ "turned_away",
	  "rdma_cm refused a request for {service}, and no program heard of it: {error}.",
	  "Was the server just stopping? If not, the client does not use rdma_cm with an IP address, and the server does.",
	},

	/* Silence */
	{ "no_answer",
	  "No answer to the {message}, whose path has no LID for the peer.",
	  "InfiniBand needs one. Was the path written for RoCE, or before a subnet manager had set the peer up?",
	  .when = has_no_lid },
	{ "no_answer",
	  "The peer asked for time with an MRA, and then gave no answer to the {message} within {waited}.",
	  "The network works. Whatever uses {service} on the peer is slow or stuck, or the peer has gone since.",
	  .when = heard_mra },
	{ "no_answer",
	  "No answer to the DREQ after {tries}, so the connection was ended without one.",
	  "The peer has gone, or cannot be reached: {check}. A rule with disconnect-timeout shortens this wait.",
	  .when = is_about_dreq },
	{ "no_answer",
	  "A request came, but there was no answer to the REP after {tries}.",
	  "The client has gone, our REP does not reach it, or its RTU does not reach us: {check}. In the last case it takes itself for connected.",
	  .when = is_about_rep },
	{ "no_answer",
	  "No answer to the {message} after {tries}, although the peer sent other messages meanwhile.",
	  "The network works. The listener's backlog is full, or the peer drops the request: see `ibcm why` there.",
	  .when = heard_other },
	{ "no_answer",
	  "No answer to the {message} after {tries}. Nothing was heard from the peer in {waited}.",
	  SILENCE_ON_ROCE, .on_roce = true },
	{ "no_answer",
	  "No answer to the {message} after {tries}. Nothing was heard from the peer in {waited}.",
	  SILENCE_ON_INFINIBAND },
	{ "nothing_heard",
	  "{User} gave up after {waited}. Nothing was ever heard from the peer, not even the MRA that a slow server sends.",
	  SILENCE_ON_ROCE, "withdrawn", copies_drew_nothing, .on_roce = true },
	{ "nothing_heard",
	  "{User} gave up after {waited}. Nothing was ever heard from the peer, not even the MRA that a slow server sends.",
	  SILENCE_ON_INFINIBAND, "withdrawn", copies_drew_nothing },
	{ "withdrawn",
	  "{User} gave up after {waited}. The peer had the request, and had asked for time.",
	  "The network works. The server is slower than our client allows, or is stuck.",
	  .when = heard_mra },
	{ "withdrawn",
	  "{User} gave up after {waited}, while the peer sent other messages.",
	  "The network works. The server is slow or its backlog is full: see `ibcm why` on the peer.",
	  .when = heard_other },
	{ "withdrawn",
	  "{User} gave up after {tries}, before an answer came.",
	  "The server may be slow, or the request may never have arrived. {check} tells which." },
	{ "peer_gave_up",
	  "The peer stopped waiting, {waited} after we had answered it.",
	  "Unless that is only a moment, our answers do not reach it: {check}, and see its firewall.",
	  "peer_rejected", had_answered, .rej = REJ_TIMEOUT },
	{ "peer_gave_up",
	  "The peer stopped waiting, and the server here had not answered it.",
	  "The network works. The server is slow or stuck, or the client's timeout is short.",
	  "peer_rejected", had_not_answered, .rej = REJ_TIMEOUT, .lists_listeners = true },
	{ "peer_gave_up",
	  "The peer stopped waiting for our answer.",
	  "Is the client here slow to set up its QP? If not, our answers are lost: {check}.",
	  "peer_rejected", .rej = REJ_TIMEOUT },
	{ "no_connection",
	  "A REP came for a connection that this host does not have.",
	  "A client here gave up just before the answer came; or this host has restarted, and the peer is probing.",
	},

	/* The way there */
	{ "no_route",
	  "The {message} was dropped: no MAC address for {peer} was found through {interface}, which has our address {local}.",
	  "RDMA must take the way that `ip route get {$peer} from {$local} oif {$interface}` shows. If `ip route get {$peer}` shows another, add a route through {interface}. If not, the link or the next hop is down: see `ip neighbour show dev {$interface}`.",
	},
	{ "no_local_address",
	  "The {message} was dropped: our address {local} is not in the GID table of {device}.",
	  "Has the address just been removed? If not, is it on an interface of {device}, in the request's VLAN, and with its RoCE version? See /sys/class/infiniband/{$device}/ports/{port}/gids.",
	},
	{ "send_failed",
	  "The adapter failed to send the {message}.",
	  "See the kernel's log, and `rdma link`. On soft-RoCE this may stop the port, and `ibcm stats` then says so.",
	},
	{ "mtu_above_port",
	  "Warning: the request's MTU is {mtu}, but the port's is {port_mtu}. It can connect, and then transfers of more than {port_mtu} bytes fail.",
	  "Give both hosts' interfaces the same MTU, and the switches between them at least that: see `ip link`.",
	  .on_roce = true },
	{ "mtu_above_port",
	  "Warning: the request's MTU is {mtu}, but the port's is {port_mtu}. It can connect, and then transfers of more than {port_mtu} bytes fail.",
	  "The client chose that MTU. Does it take its path from the subnet manager, and is that path up to date?",
	},
	{ "local_pkey_missing",
	  "The request was not sent: the local port is not in partition {pkey}.",
	  "Compare /sys/class/infiniband/{$device}/ports/*/pkeys with the subnet manager's partitions.",
	  "pkey_missing", is_active },
	{ "pkey_missing",
	  "A request named partition {pkey}, which this port is not in.",
	  "Compare /sys/class/infiniband/{$device}/ports/{port}/pkeys with the subnet manager's." },
	{ "pkey_removed",
	  "The {message} was not sent: the port has left the connection's partition.",
	  "Look for a change to the subnet manager's partitions." },
	{ "stale_qpn",
	  "The peer offered a QP number that one of our connections still had.",
	  "Usual after the peer restarts. If it recurs, do two hosts share an address and GUID?" },
	{ "peer_forgot",
	  "The connection was ended, because the peer offered its QP {peer_qpn} anew.",
	  "Has the peer restarted, or destroyed its QP without disconnecting?" },
	{ "peer_stale_qpn",
	  "The peer still had a connection to our QP {qpn}.",
	  "This is usual after this host restarts. The peer is now ending that connection: try again.",
	  "peer_rejected", .rej = REJ_STALE },
	{ "bad_path",
	  "The request's path cannot be used on {device}: it is to the GID {asked_for}, which this port does not have.",
	  OLD_LID, .when = is_for_another_gid },
	{ "bad_path",
	  "The request's path cannot be used on {device}.",
	  "Is its GID for this end in /sys/class/infiniband/{$device}/ports/*/gids?" },
	{ "peer_bad_path",
	  "The peer refused the request's GID or its partition, {pkey}.",
	  "Is LID {peer_lid} still that GID's? If so, `ibcm why` on the peer tells which.",
	  "peer_rejected", is_infiniband, .rej = REJ_GID },
	{ "peer_bad_path",
	  "The peer refused the request's GID or its partition, {pkey}.",
	  "Run `ibcm why` on the peer, and check its GID and P_Key tables.",
	  "peer_rejected", .rej = REJ_GID },

	{ "limit_reached",
	  "The {message} was dropped at the limit {limit}.",
	  "See its use in `ibcm stats`. If the load is expected, raise /sys/module/ib_cm/parameters/{limit}.",
	  "port_request_limit", .limit = "max_port_requests" },
	{ .reason = "source_request_limit", .limit = "max_source_requests" },
	{ .reason = "held_limit", .limit = "max_held" },
	{ .reason = "peer_limit", .limit = "max_port_peers" },
	{ .reason = "send_limit", .limit = "max_port_sends" },
	{ "denied",
	  "The request for {service} was refused by rule {rule}.",
	  "See `ibcm policy show`." },
	{ "peer_denied",
	  "The peer does not serve this request. That is how a rule denies one.",
	  "Run `ibcm why` on the peer, which names the rule.",
	  "peer_rejected", .rej = REJ_UNSUPPORTED },
	{ "peer_gone",
	  "The connection was ended, because a probe showed that the peer had forgotten it.",
	  "Has the peer restarted?" },
	{ "peer_silent",
	  "The connection was ended, because the peer answered no probe within dead-after.",
	  "Does the peer pass {check}? If the network was down, raise dead-after." },
	{ "killed",
	  "The connection was ended with `ibcm kill`.",
	  "Nothing is wrong with the peer or the network." },
	{ "displaced",
	  "The connection was ended, because its program had made its QPN up, and the real QP was connected.",
	  "The program should create a QP, and name that." },
	{ "backlog_full",
	  "The request had to wait: the listener for {service} had no room for it.",
	  "The server is too slow, or its backlog too small. See `ibcm show state held`." },
	{ "request_expired",
	  "The listener for {service} did not answer before the request's sender gave up.",
	  "Is the server stuck? `ibcm show` names the owner of each request that waits." },

	/* Programs */
	{ "consumer_rejected",
	  "{User} said no, with code {code}.",
	  "An iSER target gives no reason. It refuses if it cannot make a QP, or while its portal is being removed: see the kernel's log.",
	  .when = is_iser },
	{ "consumer_rejected",
	  "{User} said no, with code {code}.",
	  "The CM did not decide this. See the log of whatever uses {service}." },
	{ "id_destroyed",
	  "{User} dropped the connection after the server had accepted it.",
	  "Did it exit, or fail to set up its QP? See its log.",
	  .when = is_active },
	{ "id_destroyed",
	  "{User} dropped the connection before it was made.",
	  "Did it exit, or fail to make a QP or to register memory? See its log, and its `ulimit -l`.",
	},
	{ "peer_consumer_rejected",
	  "The program or module on the peer said no.",
	  "The network and both CMs work. See the log of whatever uses {service} on the peer.",
	  "peer_rejected", has_data, .rej = REJ_CONSUMER },
	{ "peer_consumer_rejected",
	  "The peer said no. An iSER target gives no reason.",
	  "Is its portal for this address? `ibcm why` on the peer tells a refusal from a wrong address.",
	  "peer_rejected", is_iser, .rej = REJ_CONSUMER },
	{ "peer_consumer_rejected",
	  "The program or module on the peer said no, or exited. Or it listens only at another address, or has no route back.",
	  "`ibcm why` on the peer tells which. With the stock CM there, see `rdma resource show cm_id` and the server's log.",
	  "peer_rejected", is_active, .rej = REJ_CONSUMER, .sidr = SIDR_REJECT },
	{ "peer_consumer_rejected",
	  "The client on the peer said no, or dropped the connection before it was made.",
	  "The network and both CMs work. Did it exit, or fail to set up its QP? See its log.",
	  "peer_rejected", .rej = REJ_CONSUMER },
	{ "peer_rejected",
	  "The peer said no, with code {code}.",
	  "Run `ibcm why` on the peer, or see the log of whatever uses {service} there." },
	{ "connection_loop",
	  "A connection was made and ended {count} times in a row, and none lasted over {lived}. It is {ender} that ends them.",
	  "Unless short connections are meant, see the log of whatever uses {service} on {ender}. `ibcm history service {$service}` lists them.",
	},
	{ "closed_at_once",
	  "An NVMe host closed its only queue after {lived}. Unless that was a discovery, the target has no such NQN or does not allow this host.",
	  "The network and both CMs work. The kernel's log on either host tells which." },
	{ "device_gone",
	  "{device} has been removed or renamed. This was the last connection that this host ended on it.",
	  "Removing a device ends its connections. See the kernel's log for this time, and `rdma link`.",
	},
	{ "port_stopped",
	  "A failed send has stopped QP1 of {device}, so this port neither hears nor sends CM messages. Its connections carry on, but none can be made or ended.",
	  "Only making the device anew mends that, and it ends those connections: `rdma link delete {$device}; rdma link add {$device} type rxe netdev {$interface}`. The send had no route or carrier, or a firewall refused it.",
	},
	{ "port_stuck",
	  "{device} has completed none of the CM's sends for over 4 s. Until it does, connects from here neither succeed nor time out.",
	  "On soft-RoCE, a firewall here drops UDP 4791 on its way out. On an adapter, the link is paused or down, or the firmware has failed: see `rdma link`, `ethtool -S` and the kernel's log.",
	},
	{ "refused",
	  "The CM refused the {message}, or could not send it: {reason}.",
	  "ibcm(8) describes each reason, and `ibcm stats` counts them." },
};

static bool applies(const struct cause *cause, json_object *failure)
{
	unsigned int code = text_is(failure, "message", "REJ") ? cause->rej : cause->sidr;

	return text_is(failure, "reason", cause->reason ?: cause->name) &&
	       (!cause->when || cause->when(failure)) && (!cause->on_roce || is_roce(failure)) &&
	       (!cause->error || number_of(failure, "errno") == cause->error) &&
	       (!cause->rej || (code && number_of(failure, "code") == code));
}

void explain(json_object *failure)
{
	const struct cause *cause = causes;

	while (cause < causes + COUNT(causes) - 1 && !applies(cause, failure))
		cause++;
	if (cause->limit)
		set_text(failure, "limit", cause->limit);
	/* An entry with no name shares the words of the one before it. */
	while (!cause->name)
		cause--;

	set_text(failure, "cause", cause->name);
	set_sentence(failure, "explanation", cause->explanation);
	set_sentence(failure, "check", cause->check);
	if (cause->lists_listeners)
		add_listening(failure);
	if (text_is(failure, "reason", "no_answer") || text_is(failure, "reason", "withdrawn"))
		add_own_faults(failure);
	add_refusal_text(failure);
}

/* Returns false if nothing is wrong with it. */
bool explain_port(json_object *port)
{
	if (field(port, "stopped")) {
		set_text(port, "reason", "port_stopped");
		set_text(port, "interface", file_text(cell("/sys/class/infiniband/%s/parent",
							   text_of(port, "device"))));
	} else if (field(port, "stuck_ms")) {
		set_text(port, "reason", "port_stuck");
	} else {
		return false;
	}
	explain(port);
	return true;
}

/* Exits unless there is such a cause. */
void check_cause(const char *typed)
{
	for (size_t i = 0; i < COUNT(causes); i++)
		if (is_spelt(causes[i].name, typed))
			return;
	errx(STATUS_USAGE, "why has no cause \"%s\"; see ibcm(8)", escaped(typed));
}
