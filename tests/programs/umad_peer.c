// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * umad_peer DEVICE LID < message   sends a CM message in the default partition
 * umad_peer DEVICE LID GID         is a subnet administrator that knows one path
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

#include <infiniband/sa.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>

#define MUST(ok) ((ok) ? (void)0 : err(1, "%s", #ok))
#define PATH_SL 5
#define BY_DLID (1 << 4)

static struct {
	struct ib_user_mad header;
	struct umad_sa_packet mad;
} packet;

static void send_message(int port, int lid)
{
	int agent = umad_register(port, UMAD_CLASS_CM, 2, 0, NULL);

	MUST(fread(&packet.mad, sizeof(packet.mad), 1, stdin));
	umad_set_addr(&packet, lid, 1, 0, UMAD_QKEY);
	MUST(!umad_send(port, agent, &packet, sizeof(packet.mad), 0, 0));
}

static void administer(int port, int lid, const char *gid_text)
{
	long methods[16 / sizeof(long)] = { 1 << UMAD_METHOD_GET };
	int agent = umad_register(port, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, methods);
	struct ibv_path_record path;
	int length = sizeof(packet.mad);
	union ibv_gid gid;

	MUST(agent >= 0 && inet_pton(AF_INET6, gid_text, &gid) == 1);
	puts("started");
	fflush(stdout);
	while (umad_recv(port, &packet, &length, -1) >= 0) {
		memcpy(&path, packet.mad.data, sizeof(path));
		if (be64toh(packet.mad.comp_mask) & BY_DLID && path.dlid == htons(lid))
			path.dgid = gid;
		path.dlid = htons(lid);
		path.qosclass_sl = htons(PATH_SL);
		memcpy(packet.mad.data, &path, sizeof(path));
		packet.mad.mad_hdr.method = UMAD_METHOD_GET_RESP;
		if (memcmp(&path.dgid, &gid, sizeof(gid)))
			packet.mad.mad_hdr.status = htons(UMAD_SA_STATUS_NO_RECORDS << 8);
		packet.header.addr.qkey = htonl(UMAD_QKEY);
		MUST(!umad_send(port, agent, &packet, sizeof(packet.mad), 0, 0));
	}
}

int main(int argc, char **argv)
{
	int port = umad_open_port(argv[1], 1);

	MUST(port >= 0);
	if (argc == 3)
		send_message(port, atoi(argv[2]));
	else
		administer(port, atoi(argv[2]), argv[3]);
}
