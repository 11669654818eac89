// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* libibcm with real queue pairs, and its lookups on soft-RoCE. */

#include <sched.h>
#include <sys/mount.h>

#include "library.h"
#include "users.h"

static void expect_path_to(const char *destination, const char *gid)
{
	struct ib_user_path_rec wanted = path_between(gid, gid);
	struct ib_cm_path path;

	must(ib_cm_resolve_path(destination, NULL, &path));
	expect_true(!strcmp(path.device_name, "rxe0") && path.port_num == 1);
	expect_bytes(&path.rec.sgid, wanted.sgid, 16);
	expect_bytes(&path.rec.dgid, wanted.dgid, 16);
	expect_true(path.rec.pkey == 0xffff && path.rec.mtu == IBV_MTU_1024);
	expect_true(!path.rec.slid && !path.rec.dlid && path.rec.hop_limit);
}

static int lookup_error(const char *destination, struct ib_cm_path_hints hints)
{
	struct ib_cm_path path;

	return ib_cm_resolve_path(destination, &hints, &path) ? errno : 0;
}

#define TEXT(...) ({ static char text[128]; snprintf(text, sizeof(text), __VA_ARGS__); text; })
#define OWN_NUMBER (strrchr(own_address, '.') + 1)

/* No name server is asked. */
static void use_hosts(const char *hosts)
{
	must(unshare(CLONE_NEWNS));
	must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	write_file("/run/tmp/hosts", hosts);
	write_file("/run/tmp/nsswitch.conf", "hosts: files\n");
	must(mount("/run/tmp/hosts", "/etc/hosts", NULL, MS_BIND, NULL));
	must(mount("/run/tmp/nsswitch.conf", "/etc/nsswitch.conf", NULL, MS_BIND, NULL));
}

TEST(each_way_to_write_a_host_gives_its_path)
{
	const char *ipv6 = TEXT("2001:db8::%s", OWN_NUMBER);

	use_hosts(TEXT("127.0.1.1 here\n%s here\n", own_address));
	must(setenv("RESOLV_MULTI", "on", 1));
	become(ALICE);
	expect_path_to("here", own_address);
	expect_path_to("HERE", own_address);
	expect_path_to(own_address, own_address);
	expect_path_to(TEXT("::ffff:%s", own_address), own_address);
	expect_path_to(TEXT("0000:0000:0000:0000:0000:ffff:c000:020%s", OWN_NUMBER), own_address);
	expect_path_to(ipv6, ipv6);
	expect_path_to(TEXT("2001:0DB8:0:0:0:0:0:%s", OWN_NUMBER), ipv6);
}

TEST(a_lookup_says_why_it_fails)
{
	const struct ib_cm_path_hints none = {};

	use_hosts("");
	expect_eq(lookup_error("nowhere", none), ENXIO);
	expect_eq(lookup_error("", none), ENXIO);
	expect_eq(lookup_error(NULL, none), EINVAL);
	expect_eq(lookup_error("127.0.0.1", none), ENODEV);
	expect_eq(lookup_error("::1", none), ENODEV);
	expect_eq(lookup_error("198.51.100.1", none), ENODEV);
	expect_eq(lookup_error("2001:db8:1::1", none), ENODEV);
	expect_eq(lookup_error(SILENT_ADDRESS, (struct ib_cm_path_hints){ .timeout_ms = 100 }),
		  EHOSTUNREACH);
	expect_eq(lookup_error(own_address, (struct ib_cm_path_hints){ SILENT_ADDRESS }), ENODEV);
	expect_eq(lookup_error(own_address, (struct ib_cm_path_hints){ .pkey = 1 }), ENODEV);
	must(lookup_error(own_address, (struct ib_cm_path_hints){ own_address, 0x7fff }));
}

TEST(a_paths_mtu_follows_the_interface)
{
	struct ib_cm_path path;
	int result;

	must(system("ip link set eth0 mtu 4200"));
	result = ib_cm_resolve_path(own_address, NULL, &path);
	must(system("ip link set eth0 mtu 1500"));
	must(result);
	expect_eq(path.rec.mtu, IBV_MTU_4096);
}

struct end {
	struct ib_cm_id *id;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	char text[8];
};

static struct end *new_end(enum ibv_qp_type type)
{
	struct ib_cm_device *device = ib_cm_open_device_by_name("rxe0");
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1 }, .qp_type = type, .sq_sig_all = 1 };
	struct end *end = calloc(1, sizeof(*end));
	struct ibv_pd *pd;

	expect_true(device);
	end->id = new_id_on(device);
	pd = ibv_alloc_pd(device->device_context);
	attr.send_cq = ibv_create_cq(device->device_context, 2, NULL, NULL, 0);
	attr.recv_cq = attr.send_cq;
	end->qp = ibv_create_qp(pd, &attr);
	end->mr = ibv_reg_mr(pd, end->text, sizeof(end->text), IBV_ACCESS_LOCAL_WRITE |
			     IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
	expect_true(end->qp && end->mr);
	return end;
}

/* At the first try. The server serves at most @reads at once. */
static void connect_ends(struct end *client, struct end *server, uint8_t reads)
{
	__be64 service_id = fresh_service_id();
	struct ib_cm_req_param req;
	struct ib_cm_rep_param rep;
	struct ib_cm_event *event;
	struct ib_cm_path path;

	must(ib_cm_listen(server->id, service_id, 0));
	must(ib_cm_resolve_path(own_address, NULL, &path));
	must(ib_cm_init_req_param(&req, client->qp, &path.rec, service_id));
	must(ib_cm_send_req(client->id, &req));
	wait_until(has_event(server->id->device->fd) || has_event(client->id->device->fd));
	expect_true(!has_event(client->id->device->fd));

	event = next(server->id, IB_CM_REQ_RECEIVED);
	server->id = event->cm_id;
	must(ib_cm_init_rep_param(&rep, server->qp, event));
	if (rep.responder_resources > reads)
		rep.responder_resources = reads;
	must(ib_cm_connect_qp(server->id, server->qp, &rep));
	must(ib_cm_send_rep(server->id, &rep));
	next(client->id, IB_CM_REP_RECEIVED);
	must(ib_cm_connect_qp(client->id, client->qp, NULL));
	must(ib_cm_send_rtu(client->id, NULL, 0));
	next(server->id, IB_CM_RTU_RECEIVED);
}

static void expect_rdma(struct end *from, struct end *to, enum ibv_wr_opcode opcode)
{
	struct ibv_sge sge = { (uintptr_t)from->text, sizeof(from->text), from->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge, .num_sge = 1, .opcode = opcode,
		.wr.rdma = { (uintptr_t)to->text, to->mr->rkey },
	};
	struct ibv_wc wc;

	strcpy(from->text, "from");
	strcpy(to->text, "to");
	must(ibv_post_send(from->qp, &wr, &bad));
	wait_until(ibv_poll_cq(from->qp->send_cq, 1, &wc));
	expect_eq(wc.status, IBV_WC_SUCCESS);
	wait_until(!strcmp(from->text, to->text));
}

TEST(the_defaults_carry_reads_both_ways)
{
	struct end *client = new_end(IBV_QPT_RC), *server = new_end(IBV_QPT_RC);

	connect_ends(client, server, UINT8_MAX);
	expect_rdma(client, server, IBV_WR_RDMA_READ);
	expect_rdma(server, client, IBV_WR_RDMA_READ);
}

TEST(the_defaults_suit_uc)
{
	struct end *client = new_end(IBV_QPT_UC), *server = new_end(IBV_QPT_UC);

	connect_ends(client, server, UINT8_MAX);
	expect_rdma(client, server, IBV_WR_RDMA_WRITE);
}

TEST(a_servers_qp_follows_its_rep)
{
	struct end *client = new_end(IBV_QPT_RC), *server = new_end(IBV_QPT_RC);
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	connect_ends(client, server, 0);
	must(ibv_query_qp(server->qp, &attr, IBV_QP_ACCESS_FLAGS | IBV_QP_MAX_DEST_RD_ATOMIC,
			  &init));
	expect_eq(attr.qp_access_flags, IBV_ACCESS_REMOTE_WRITE);
	expect_eq(attr.max_dest_rd_atomic, 0);
}

static void *squat(void *qpn)
{
	static struct pair pairs[2];
	static int count;

	become(BOB);
	pairs[count] = established_naming(*(uint32_t *)qpn);
	return &pairs[count++];
}

/* In a thread of its own, since a QP is the user's whose thread made it */
static void *name_as_bob(void *qpn)
{
	become(BOB);
	return (void *)(intptr_t)send_req_naming(create_id(open_ucm(), 0), fresh_service_id(),
						 *(uint32_t *)qpn);
}

TEST(a_qps_owner_connects_though_another_user_named_it_first)
{
	struct pair *on_client, *on_server;
	struct end *client, *server;

	become(ALICE);
	client = new_end(IBV_QPT_RC);
	server = new_end(IBV_QPT_RC);
	on_client = (struct pair *)join(start_thread(squat, &client->qp->qp_num));
	on_server = (struct pair *)join(start_thread(squat, &server->qp->qp_num));

	connect_ends(client, server, UINT8_MAX);
	expect_rdma(client, server, IBV_WR_RDMA_WRITE);
	wait_until(has_event(on_client->client.fd) && has_event(on_server->client.fd));
	expect_eq(join(start_thread(name_as_bob, &client->qp->qp_num)), EADDRINUSE);
}

TEST(a_device_is_found_by_its_name)
{
	struct ib_cm_device *device = ib_cm_open_device_by_name(NULL);
	int fd;

	expect_true(device && !strcmp(device->device_context->device->name, "rxe0"));
	fd = device->device_context->cmd_fd;
	ib_cm_close_device(device);
	expect_errno(fcntl(fd, F_GETFD), EBADF);
	expect_true(!ib_cm_open_device_by_name("rxe") && errno == ENODEV);
}
