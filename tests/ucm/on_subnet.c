// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Lookups against OpenSM, from ibf0 to ibf1, whose GID or IP address is the argument.
 *
 * The fabric has no user verbs, so librdmacm cannot serve it. Where a case says so, this
 * stands in for the few verbs that librdmacm needs.
 */
#include <arpa/inet.h>
#include <stdio.h>

#include "library.h"

#define ADAPTERS	3
#define BLUE		0x8001
#define SERVER		own_address

static bool has_verbs;
static struct ibv_device adapters[ADAPTERS] = {
	{ .name = "ibf0" }, { .name = "ibf1" }, { .name = "ibf2" },
};

static char *port_file(const char *adapter, const char *name)
{
	char path[128];

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/%s", adapter, name);
	return strtok(read_file(path), "\n");
}

struct ibv_device **(ibv_get_device_list)(int *count)
{
	struct ibv_device **list = calloc(ADAPTERS + 1, sizeof(*list));

	for (int i = 0; has_verbs && i < ADAPTERS; i++)
		list[i] = &adapters[i];
	if (count)
		*count = has_verbs ? ADAPTERS : 0;
	return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
	free(list);
}

__be64 ibv_get_device_guid(struct ibv_device *adapter)
{
	char text[64];
	union ibv_gid gid;

	snprintf(text, sizeof(text), "::%s", port_file(adapter->name, "node_guid"));
	expect_true(inet_pton(AF_INET6, text, &gid));
	return gid.global.interface_id;
}

int ibv_get_device_index(struct ibv_device *adapter)
{
	return -1;
}

struct ibv_context *ibv_open_device(struct ibv_device *adapter)
{
	static struct ibv_context contexts[ADAPTERS];

	contexts[adapter - adapters].device = adapter;
	return &contexts[adapter - adapters];
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	*attr = (struct ibv_device_attr){ .phys_port_cnt = 2 };
	return 0;
}

/* The header's inline function has zeroed the attributes. */
int (ibv_query_port)(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *attr)
{
	return 0;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	return calloc(1, sizeof(struct ibv_pd));
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	free(pd);
	return 0;
}

static struct ib_cm_id *new_id(struct ibv_device *adapter)
{
	struct ib_cm_device *device = ib_cm_open_device(ibv_open_device(adapter));

	expect_true(device);
	return new_id_on(device);
}

static int lid_of(const char *adapter)
{
	return strtol(port_file(adapter, "ports/1/lid"), NULL, 0);
}

/* An emulated OpenSM is slow. */
static int resolve(const char *destination, const char *source, uint16_t pkey,
		   struct ib_cm_path *path)
{
	struct ib_cm_path_hints hints = { source, pkey, 60000 };

	return ib_cm_resolve_path(destination, &hints, path);
}

static void expect_a_path_that_works(uint16_t hint, uint16_t pkey)
{
	struct ib_cm_id *listener = new_id(&adapters[1]), *client = new_id(&adapters[0]);
	struct ib_cm_req_param req;
	struct ib_cm_event *event;
	struct ib_cm_path path;

	must(resolve(SERVER, NULL, hint, &path));
	expect_true(!strcmp(path.device_name, "ibf0") && path.port_num == 1);
	expect_eq(be16toh(path.rec.slid), lid_of("ibf0"));
	expect_eq(be16toh(path.rec.dlid), lid_of("ibf1"));
	expect_eq(be16toh(path.rec.pkey), pkey);
	expect_eq(path.rec.mtu, IBV_MTU_4096);
	/* OpenSM's subnet_timeout */
	expect_eq(path.rec.packet_life_time, 15);

	must(ib_cm_listen(listener, htobe64(pkey), 0));
	must(ib_cm_init_req_param(&req, NULL, &path.rec, htobe64(pkey)));
	req.qp_num = pkey;
	must(ib_cm_send_req(client, &req));
	event = next(listener, IB_CM_REQ_RECEIVED);
	expect_eq(be16toh(event->param.req_rcvd.primary_path->pkey), pkey);
}

static void look_up_by_gid(void)
{
	struct ib_cm_path path;

	expect_a_path_that_works(0, 0xffff);
	expect_a_path_that_works(BLUE & 0x7fff, BLUE);
	must(resolve(SERVER, port_file("ibf2", "ports/2/gids/0"), 0, &path));
	expect_true(!strcmp(path.device_name, "ibf2") && path.port_num == 2);
	expect_errno(resolve(SERVER, NULL, 0x8077, &path), ENODEV);
	expect_errno(resolve("fec0:0:0:10::99", port_file("ibf0", "ports/1/gids/0"), 0, &path),
		     EHOSTUNREACH);
}

TEST(by_gid_through_umad)
{
	struct ib_cm_path path;

	look_up_by_gid();
	become(1000);
	expect_errno(resolve(SERVER, NULL, 0, &path), EACCES);
}

TEST(by_gid_through_rdma_cm)
{
	has_verbs = true;
	become(1000);
	look_up_by_gid();
}

TEST(by_ipoib_address)
{
	has_verbs = true;
	expect_a_path_that_works(0, 0xffff);
}
