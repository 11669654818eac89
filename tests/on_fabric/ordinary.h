/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What every adapter must let a CM do, between any two ports. */
#ifndef ORDINARY_H
#define ORDINARY_H

#include "../kit/on_fabric.h"

/**
 * struct link - where the exchanges take place
 * @from: The client's port.
 * @to: The server's port.
 * @pkey: The partition, or 0 for the default one.
 * @address: On Ethernet, which of the ports' addresses to use.
 * @roce_v1: Use RoCE v1, between link-local GIDs, instead.
 * @client_is_proxied: The proxy does not renumber a REJ of a REP, so no server
 *   can match it.
 * @stock_needs_first_rtu: Stock's client cannot answer a repeated REP here.
 * @listener: Made at the first need.
 */
struct link {
	struct fabric_port *from, *to;
	u16 pkey;
	unsigned int address;
	bool roce_v1;
	bool client_is_proxied;
	bool stock_needs_first_rtu;
	struct end *listener;
};

struct exchange {
	const char *name;
	void (*play)(struct link *link);
};

#define ORDINARY_EXCHANGES 10
extern const struct exchange ordinary_exchanges[ORDINARY_EXCHANGES];

struct end *client_on(struct link *link);
struct end *listener_of(struct link *link);
void play_ordinary_exchanges(struct link *link);

#endif /* ORDINARY_H */
