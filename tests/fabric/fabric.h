/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A software InfiniBand fabric for tests: adapters, a switch for each subnet, one
 * router and an Ethernet hub. Documentation/fabric.rst describes it. Every call may
 * sleep.
 */
#ifndef FABRIC_H
#define FABRIC_H

#include <linux/if_ether.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

#define FABRIC_PORTS		2
#define FABRIC_GIDS		4
#define FABRIC_PKEYS		8
#define FABRIC_ACK_DELAY	15
#define FABRIC_ETHERNET_GIDS	32
#define FABRIC_NO_VLAN		0xffff

#define FABRIC_PREFIX(subnet)		(0xfec0000000000000ULL | (subnet))
#define FABRIC_ROUTER_LID(subnet)	(0xa00 + (subnet))

/* The standard adapters. The first four are there when the module loads. */
enum {
	FABRIC_A,
	FABRIC_B,
	FABRIC_C,
	FABRIC_D,
	FABRIC_OPA_A,
	FABRIC_OPA_B,
	FABRIC_ETH_A,
	FABRIC_ETH_B,
	FABRIC_STANDARD_ADAPTERS
};

/* Their partitions, as full members name them */
#define FABRIC_BLUE		0x8001	/* A, B and D; C is a limited member */
#define FABRIC_RED		0x8002	/* A; B and C are limited members */
#define FABRIC_GREEN		0x8003	/* A alone */
#define FABRIC_LIMITED(pkey)	((pkey) & 0x7fff)

/*
 * An Ethernet port's GIDs come from its interface. Its configuration only names
 * the addresses that the harness gives to port 1, in this order.
 */
enum {
	FABRIC_IPV4,
	FABRIC_IPV6,
	FABRIC_ON_VLAN,
	FABRIC_IN_TWO_NAMESPACES,
};

/* Documentation/fabric.rst says which driver has each. */
enum fabric_habit {
	FABRIC_PROXY			= BIT(0),  /* renumbers ids, from 0 */
	FABRIC_ONE_PKEY_INDEX		= BIT(1),  /* sends all MADs on index 0 */
	FABRIC_GRH_REQUIRED		= BIT(2),
	FABRIC_MADE_UP_GRH		= BIT(3),  /* OPA: it holds the LID */
	FABRIC_FEW_HANDLES		= BIT(4),  /* FABRIC_FEW in all */
	/* The rest are for Ethernet. */
	FABRIC_ARP_TABLE		= BIT(5),  /* handles die with neighbours */
	FABRIC_PRIORITY_TAGS		= BIT(6),  /* no VLAN is reported as 0 */
	FABRIC_VLAN_ALWAYS		= BIT(7),  /* or as 0xffff */
	FABRIC_VLAN_NEVER		= BIT(8),
	FABRIC_NO_HEADER_TYPE		= BIT(9),
	FABRIC_LENGTH_WITHOUT_HEADER	= BIT(10),
	FABRIC_LENGTH_WITH_IP_HEADER	= BIT(11), /* 20 bytes for IPv4 */
	/* Not a habit: it has QP0, and waits for a subnet manager to set it up. */
	FABRIC_MANAGED			= BIT(12),
};

#define FABRIC_FEW 16

/* A QP that sends MADs as QP1 does, in any state, and receives nothing */
#define FABRIC_QPT_SENDER IB_QPT_RESERVED1

struct fabric_port_config {
	u8 subnet;
	u8 lmc;
	u32 lid;
	union ib_gid gids[FABRIC_GIDS];
	u16 pkeys[FABRIC_PKEYS];
};

struct fabric_adapter_config {
	char name[IB_DEVICE_NAME_MAX];
	__be64 guid;
	bool opa;
	bool ethernet;
	unsigned int habits;
	struct fabric_port_config ports[FABRIC_PORTS];
};

/* How a packet's journey ended */
enum fabric_fate {
	FABRIC_DELIVERED,
	FABRIC_PORT_DOWN,
	FABRIC_NO_SUCH_LID,
	FABRIC_NO_SUCH_MAC,
	FABRIC_NO_GRH,
	FABRIC_HOP_LIMIT,
	FABRIC_NO_SUCH_GID,
	FABRIC_BAD_PKEY,
	FABRIC_UNKNOWN_TO_PROXY,
	FABRIC_NO_SUCH_QP,
	FABRIC_BAD_QKEY,
	FABRIC_NO_BUFFER,
	FABRIC_FATES
};

struct fabric_port_stats {
	atomic_t sent;
	atomic_t received;
	atomic_t bad_pkeys;
	atomic_t bad_qkeys;
	atomic_t overruns;	/* arrived with no receive buffer posted */
	atomic_t posted;	/* sends whose completion is not yet polled */
	atomic_t dead_sends;	/* lost, since their handles named deleted entries */
	atomic_t data_sent;	/* messages of UD and RC QPs */
	atomic_t data_refused;	/* those that reached a QP, and did not fit it */
	atomic_t ahs_made;
	atomic_t ahs_alive;
};

/* Read freely; change through the calls below. */
struct fabric_port {
	struct ib_device *device;
	u32 num;
	struct net_device *netdev;	/* NULL on InfiniBand */
	bool active;
	struct fabric_port_config config;
	struct fabric_port_stats stats;
	/* A test sets these to make that many calls fail with -ENOMEM. */
	atomic_t refuse_posts;
	atomic_t refuse_ahs;
};

struct fabric_packet {
	u8 subnet;		/* the one it is on */
	enum rdma_network_type network;
	/* Ethernet, for any network but RDMA_NETWORK_IB */
	u8 smac[ETH_ALEN];
	u8 dmac[ETH_ALEN];
	u16 vlan;
	/* LRH */
	u32 slid;
	u32 dlid;
	u8 sl;
	/* GRH, or IP header */
	bool has_grh;
	u8 traffic_class;
	u8 hop_limit;
	u32 flow_label;
	union ib_gid sgid;
	union ib_gid dgid;
	/* BTH and DETH */
	u16 pkey;
	u32 dest_qp;
	u32 src_qp;
	u32 qkey;

	u16 length;
	union {
		u8 bytes[IB_MGMT_MAD_SIZE];
		struct ib_mad_hdr hdr;
	};
};

/* Topology */

struct fabric_adapter;

void fabric_standard_config(unsigned int which,
			    struct fabric_adapter_config *config);
struct fabric_adapter *
fabric_add_adapter(const struct fabric_adapter_config *config);
/* Withheld completions are given first, as a driver would flush them. */
void fabric_remove_adapter(struct fabric_adapter *adapter);
void fabric_remove_all_adapters(void);
struct fabric_port *fabric_port(struct fabric_adapter *adapter, u32 num);
struct fabric_adapter *fabric_adapter_of(struct ib_device *device);

/* Port events. Each returns once ib_core and its clients have seen it. */

void fabric_set_active(struct fabric_port *port, bool active);
void fabric_set_lid(struct fabric_port *port, u32 lid);
void fabric_set_gid(struct fabric_port *port, unsigned int index,
		    const union ib_gid *gid);
void fabric_set_pkey(struct fabric_port *port, unsigned int index, u16 pkey);

/* Traffic */

/**
 * struct fabric_verdict - what a tap wants done with a packet
 * @copies: How many to forward: 1 unless changed, 0 to drop it.
 * @delay_ms: How long they wait, while later packets overtake them.
 * @status: The sender's completion status.
 */
struct fabric_verdict {
	unsigned int copies;
	unsigned int delay_ms;
	enum ib_wc_status status;
};

/*
 * A tap sees, and may alter, each packet of QP1's as it leaves a port. Its calls come
 * one at a time and may sleep, but must not call the fabric.
 */
typedef void (*fabric_tap_fn)(void *context, struct fabric_port *from,
			      struct fabric_packet *packet,
			      struct fabric_verdict *verdict);

/* NULL for none. The old tap is not running when this returns. */
void fabric_set_tap(fabric_tap_fn tap, void *context);

/*
 * Put a packet on the wire, unseen by the tap. It is left with the headers
 * that it had at its journey's end.
 */
enum fabric_fate fabric_inject(struct fabric_packet *packet);

/* Wait for what is posted to have left. Delayed packets stay delayed. */
void fabric_flush(void);

/* While set, the port's packets leave but their sends do not complete. */
void fabric_withhold_completions(struct fabric_port *port, bool withhold);

const char *fabric_fate_name(enum fabric_fate fate);
#define FABRIC_HEADERS_TEXT 320
int fabric_format_headers(char *text, size_t size,
			  const struct fabric_packet *packet);

/* Strictness: each of these is a kernel warning, unless it was announced. */

enum fabric_violation {
	FABRIC_BUFFER_FREED,	/* while posted */
	FABRIC_BUFFER_CHANGED,	/* while posted */
	FABRIC_AH_DESTROYED,	/* while posted */
	FABRIC_AH_LEAKED,	/* still there when its adapter has gone */
	FABRIC_BAD_SEND,	/* another port's handle, no such P_Key index */
	FABRIC_QUEUE_OVERFLOW,
	FABRIC_ATOMIC_CALL,	/* to a verb in which drivers sleep */
	FABRIC_VIOLATIONS
};

/* Announce one violation, to test the fabric itself. */
void fabric_expect_violation(enum fabric_violation violation);
unsigned int fabric_violations(enum fabric_violation violation);

#endif /* FABRIC_H */
