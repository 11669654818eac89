// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * ibcm capture. The CM sees a message without its headers, so they are built anew, as
 * InfiniBand's. On RoCE the GRH then holds the IP addresses. Wireshark reads such packets
 * only in ERF records, as ibdump writes them.
 */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include <infiniband/umad_types.h>
#include <infiniband/verbs.h>
#include <linux/sock_diag.h>
#include <pcap/pcap.h>

#include "ibcm.h"

#define MAD_SIZE		256
#define ICRC_SIZE		4
#define VCRC_SIZE		2
#define ERF_INFINIBAND		21
#define ERF_VARYING_LENGTH	4
#define NEXT_IS_BTH		2
#define NEXT_IS_GRH		3
#define GRH_NEXT_IS_BTH		0x1b
#define UD_SEND_ONLY		0x64
#define GSI_QPN			1
#define PERMISSIVE_LID		0xffff
#define DEFAULT_PKEY		0xffff
#define FOLLOWED_IDS		65536

struct erf {
	__le32 fraction, seconds;
	uint8_t type, flags;
	__be16 record_length, lost, wire_length;
};

struct lrh {
	uint8_t lane, level_and_next;
	__be16 destination, words, source;
};

/* The BTH and the DETH */
struct transport {
	uint8_t opcode, flags;
	__be16 pkey;
	__be32 destination_qpn, psn, qkey, source_qpn;
};

union message {
	uint8_t bytes[MAD_SIZE];
	struct {
		struct umad_hdr header;
		__be32 ids[2];
	};
};

struct capture {
	pcap_dumper_t *file;
	uint64_t written;
	/* The communication IDs in messages that have passed, each in its slot */
	__be32 followed[FOLLOWED_IDS];
};

/*
 * Only a request, or a message of a live id, has a service; and with no GRH only a request
 * has the peer's GID. The other messages follow their IDs.
 */
static bool is_wanted(struct capture *capture, json_object *row, const union message *message)
{
	size_t count = strstr(text_of(row, "message") ?: "", "SIDR") ||
		       text_is(row, "message", "REQ") ? 1 : COUNT(message->ids);
	bool passes = filter_passes(row), follows = false;

	for (const __be32 *id = message->ids; id < message->ids + count; id++) {
		__be32 *slot = &capture->followed[(*id ^ *id >> 16) % FOLLOWED_IDS];

		if (*id && passes)
			*slot = *id;
		follows |= *id && *slot == *id;
	}
	return passes || (follows && filter_passes_device(row) &&
			  (!field(row, "service_id") || !field(row, "peer")));
}

static void put_erf(FILE *out, struct timeval time, size_t length)
{
	struct erf erf = {
		.fraction = htole32(((uint64_t)time.tv_usec << 32) / 1000000),
		.seconds = htole32(time.tv_sec),
		.type = ERF_INFINIBAND,
		.flags = ERF_VARYING_LENGTH,
		.record_length = htobe16(sizeof(erf) + length),
		.wire_length = htobe16(length),
	};

	fwrite(&erf, sizeof(erf), 1, out);
}

/* @length counts from the LRH to the ICRC. */
static void put_lrh(FILE *out, json_object *row, bool has_grh, size_t length)
{
	bool outgoing = field(row, "outgoing");
	uint16_t peer = number_of(row, "peer_lid") ?: PERMISSIVE_LID, ours = PERMISSIVE_LID;
	struct lrh lrh;

	if (field(row, "peer_lid"))
		ours = file_number(cell("/sys/class/infiniband/%s/ports/%s/lid",
					text_of(row, "device"), text_of(row, "port")));
	lrh = (struct lrh){
		.level_and_next = number_of(row, "sl") << 4 | (has_grh ? NEXT_IS_GRH : NEXT_IS_BTH),
		.destination = htobe16(outgoing ? peer : ours),
		.words = htobe16(length / 4),
		.source = htobe16(outgoing ? ours : peer),
	};
	fwrite(&lrh, sizeof(lrh), 1, out);
}

static void put_grh(FILE *out, json_object *row, size_t length)
{
	bool outgoing = field(row, "outgoing");
	struct ibv_grh grh = {
		.version_tclass_flow = htobe32(6 << 28),
		.paylen = htobe16(length),
		.next_hdr = GRH_NEXT_IS_BTH,
	};

	parse_gid(text_of(row, outgoing ? "local" : "peer") ?: "::", (void *)&grh.sgid);
	parse_gid(text_of(row, outgoing ? "peer" : "local") ?: "::", (void *)&grh.dgid);
	fwrite(&grh, sizeof(grh), 1, out);
}

static void write_packet(json_object *row, void *context)
{
	struct capture *capture = context;
	union message message = {};
	size_t mad_length = bytes_of(row, "packet", message.bytes, sizeof(message));
	size_t length = sizeof(struct transport) + mad_length + ICRC_SIZE;
	/* With no GRH, the peer's GID is only a request's word, and ours is unknown. */
	bool has_grh = field(row, "local");
	size_t whole = sizeof(struct lrh) + has_grh * sizeof(struct ibv_grh) + length;
	struct transport transport = {
		.opcode = UD_SEND_ONLY,
		.pkey = htobe16(strtoul(text_of(row, "pkey") ?: "0", NULL, 16) ?: DEFAULT_PKEY),
		.destination_qpn = htobe32(GSI_QPN),
		.qkey = htobe32(UMAD_QKEY),
		.source_qpn = htobe32(GSI_QPN),
	};
	struct pcap_pkthdr header = { .ts = time_of(row) };
	uint8_t packet[2 * MAD_SIZE] = {};
	FILE *out;

	if ((options.count && capture->written == options.count) ||
	    !is_wanted(capture, row, &message))
		return;
	out = need(fmemopen(packet, sizeof(packet), "w"));
	put_erf(out, header.ts, whole + VCRC_SIZE);
	put_lrh(out, row, has_grh, whole);
	if (has_grh)
		put_grh(out, row, length);
	fwrite(&transport, sizeof(transport), 1, out);
	fwrite(message.bytes, mad_length, 1, out);
	header.len = ftell(out) + ICRC_SIZE + VCRC_SIZE;
	header.caplen = header.len;
	fclose(out);
	pcap_dump((u_char *)capture->file, &header, packet);
	capture->written++;
}

static void flush(struct capture *capture)
{
	if (pcap_dump_flush(capture->file) || ferror(pcap_dump_file(capture->file)))
		err(STATUS_FAILED, "cannot write %s", escaped(options.file));
}

static void read_missed(json_object *reply, void *missed)
{
	*(uint64_t *)missed = number_of(reply, "missed");
}

static uint64_t socket_drops(struct mnl_socket *socket)
{
	uint32_t figures[SK_MEMINFO_VARS] = {};
	socklen_t size = sizeof(figures);

	getsockopt(mnl_socket_get_fd(socket), SOL_SOCKET, SO_MEMINFO, figures, &size);
	return figures[SK_MEMINFO_DROPS];
}

/* A signal then ends the capture between two packets. */
static int catch_signals(void)
{
	sigset_t signals;
	int fd;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fd = signalfd(-1, &signals, 0);
	if (fd < 0)
		err(STATUS_FAILED, "cannot wait for signals");
	return fd;
}

/* Returns false if the CM has been unloaded. */
static bool read_until_stopped(struct capture *capture, struct mnl_socket *socket, int signals)
{
	struct pollfd ready[] = { { mnl_socket_get_fd(socket), POLLIN }, { signals, POLLIN } };

	while (!options.count || capture->written < options.count) {
		if (!poll(ready, COUNT(ready), 0)) {
			flush(capture);
			poll(ready, COUNT(ready), -1);
		}
		if (ready[1].revents)
			break;
		if (ready[0].revents &&
		    netlink_next(socket, write_packet, capture) == NEWS_UNLOADED)
			return false;
	}
	return true;
}

/* Takes what had happened by now, and no more. Returns the number that the socket lost. */
static uint64_t read_the_rest(struct capture *capture, struct mnl_socket *socket)
{
	struct pollfd ready = { mnl_socket_get_fd(socket), POLLIN };

	netlink_unsubscribe(socket);
	while (poll(&ready, 1, 0) > 0)
		netlink_next(socket, write_packet, capture);
	return socket_drops(socket);
}

enum status capture_packets(void)
{
	static struct capture capture;
	uint64_t missed_before, missed;
	struct mnl_socket *socket;
	struct stat file;
	pcap_t *format;
	bool loaded;
	int signals;

	if (!options.file)
		errx(STATUS_USAGE, "capture needs -w FILE, or -w - for standard output");
	signals = catch_signals();
	socket = netlink_subscribe(true);
	errno = netlink_start(IB_CM_NL_START_CAPTURE, read_missed, &missed_before);
	if (errno)
		err(STATUS_FAILED, "cannot start the capture");

	/* The messages hold communication IDs and programs' private data. */
	umask(0077);
	format = need(pcap_open_dead(DLT_ERF, 2 * MAD_SIZE));
	capture.file = pcap_dump_open(format, options.file);
	if (!capture.file)
		errx(STATUS_FAILED, "%s", escaped(pcap_geterr(format)));
	/* The file may have been there before. */
	if (strcmp(options.file, "-") && !stat(options.file, &file) && S_ISREG(file.st_mode) &&
	    fchmod(fileno(pcap_dump_file(capture.file)), 0600))
		err(STATUS_FAILED, "cannot make %s private", escaped(options.file));
	flush(&capture);
	warnx("capturing; Ctrl-C ends it");

	missed = missed_before;
	loaded = read_until_stopped(&capture, socket, signals) &&
		 !netlink_start(IB_CM_NL_START_CAPTURE, read_missed, &missed);
	missed += read_the_rest(&capture, socket);
	flush(&capture);
	warnx("%" PRIu64 " messages written, %" PRIu64 " missed%s", capture.written,
	      missed - missed_before, loaded ? "" : "; the CM has been unloaded");
	return loaded ? STATUS_OK : STATUS_OTHER_CM;
}
