/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One rule, from words to a netlink attribute, and from a row to words. */
#ifndef RULE_H
#define RULE_H

#include "ibcm.h"

/* No rule's attribute is longer. */
#define RULE_SIZE 256

enum admission { UNSAID, ALLOW, DENY };

/* Zero is "not given". */
struct rule {
	uint32_t number;
	char device[64];
	uint32_t port;
	struct peer peer;
	bool has_service;
	uint64_t service_id;
	/* The words that gave @values; valid for as long as those are */
	const char *typed[TIME_SETTINGS];
	uint32_t values[TIME_SETTINGS];
	enum admission admission;
};

const char *rule_parse(struct rule *rule, char **words);
const char *rule_parse_number(const char *text, uint32_t *number);
void rule_put(struct nlmsghdr *request, const struct rule *rule);
void rule_print(json_object *row, void *unused);

#endif /* RULE_H */
