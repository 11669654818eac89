// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One rule. Those that parse return what is wrong, or NULL. */
#include <ctype.h>
#include <net/if.h>

#include "rule.h"

/* With or without the colon that `policy show` puts after it */
const char *rule_parse_number(const char *text, uint32_t *number)
{
	size_t length = strlen(text);
	uint64_t parsed;

	if (length && text[length - 1] == ':')
		length--;
	if (!parse_number(cell("%.*s", (int)length, text), IB_CM_MAX_RULE_NUMBER, &parsed) ||
	    !parsed)
		return cell("a rule's number must be from 1 to %d, not \"%s\"",
			    IB_CM_MAX_RULE_NUMBER, escaped(text));
	*number = parsed;
	return NULL;
}

static const char *parse_device(struct rule *rule, const char *text)
{
	size_t length = strcspn(text, "/");
	uint64_t port = 0;

	if (text[length] && (!parse_number(text + length + 1, UINT16_MAX, &port) || !port))
		return cell("the port in \"%s\" must be a number from 1 to %d", escaped(text),
			    UINT16_MAX);
	/* It could not be shown in a way that loads again. */
	if (!length || length >= sizeof(rule->device) || strpbrk(text, " #") ||
	    strcmp(text, escaped(text)))
		return cell("\"%s\" cannot be a device's name", escaped(text));
	memcpy(rule->device, text, length);
	/* A filter would take it, but such a rule would match nothing. */
	if (if_nametoindex(rule->device) && !is_device(rule->device))
		return cell("%s is a network interface, and a rule takes an RDMA device; %s",
			    rule->device, "see `rdma link`");
	rule->port = port;
	return NULL;
}

static const char *repeated(const char *word)
{
	return cell("\"%s\" is given twice", word);
}

static const char *parse_pair(struct rule *rule, const char *word, const char *value)
{
	const struct setting *setting = settings;
	bool is_dev = !strcasecmp(word, "dev"), is_peer = !strcasecmp(word, "peer");
	bool is_service = !strcasecmp(word, "service"), is_number = !strcasecmp(word, "priority");

	while (setting < settings + TIME_SETTINGS && strcasecmp(word, setting->name))
		setting++;
	if (setting == settings + TIME_SETTINGS &&
	    !is_dev && !is_peer && !is_service && !is_number)
		return cell("a rule has no word \"%s\"; see ibcm --help", escaped(word));
	if (!value)
		return cell("\"%s\" needs a value", word);

	if (is_number)
		return rule->number ? repeated(word) : rule_parse_number(value, &rule->number);
	if (is_dev)
		return *rule->device ? repeated(word) : parse_device(rule, value);
	if (is_peer)
		return rule->peer.has_gid || rule->peer.lid ? repeated(word) :
							      parse_peer(value, &rule->peer);
	if (is_service) {
		if (rule->has_service)
			return repeated(word);
		rule->has_service = true;
		return parse_service(value, &rule->service_id);
	}
	if (rule->typed[setting - settings])
		return repeated(word);
	rule->typed[setting - settings] = value;
	return parse_setting(setting, value, &rule->values[setting - settings]);
}

static bool has_setting(const struct rule *rule)
{
	for (size_t i = 0; i < TIME_SETTINGS; i++)
		if (rule->typed[i])
			return true;
	return rule->admission;
}

const char *rule_parse(struct rule *rule, char **words)
{
	const char *error = NULL;

	*rule = (struct rule){};
	if (*words && isdigit((unsigned char)**words) && strchr(*words, ':') &&
	    !strchr(*words, ':')[1])
		error = rule_parse_number(*words++, &rule->number);
	while (!error && *words) {
		enum admission admission = !strcasecmp(*words, "allow") ? ALLOW :
					   !strcasecmp(*words, "deny") ? DENY : UNSAID;

		if (admission && rule->admission)
			return "a rule takes only one of deny and allow";
		if (admission)
			rule->admission = admission;
		else
			error = parse_pair(rule, words[0], words[1]);
		words += admission ? 1 : 2;
	}
	if (error || has_setting(rule))
		return error;
	return "a rule needs a setting, such as deny or keepalive 5s";
}

void rule_put(struct nlmsghdr *request, const struct rule *rule)
{
	struct nlattr *nest = mnl_attr_nest_start(request, IB_CM_NLA_RULE);

	if (rule->number)
		mnl_attr_put_u32(request, IB_CM_NLA_RULE_NUMBER, rule->number);
	if (*rule->device)
		mnl_attr_put_strz(request, IB_CM_NLA_DEVICE, rule->device);
	if (rule->port)
		mnl_attr_put_u32(request, IB_CM_NLA_PORT, rule->port);
	if (rule->peer.has_gid) {
		mnl_attr_put(request, IB_CM_NLA_PEER_GID, sizeof(rule->peer.gid), &rule->peer.gid);
		mnl_attr_put_u32(request, IB_CM_NLA_PEER_PREFIX, rule->peer.prefix);
	}
	if (rule->peer.lid)
		mnl_attr_put_u32(request, IB_CM_NLA_PEER_LID, rule->peer.lid);
	if (rule->has_service)
		mnl_attr_put_u64(request, IB_CM_NLA_SERVICE_ID, rule->service_id);
	for (size_t i = 0; i < TIME_SETTINGS; i++)
		if (rule->typed[i])
			mnl_attr_put_u32(request, IB_CM_NLA_CONNECT_TIMEOUT + i, rule->values[i]);
	if (rule->admission)
		mnl_attr_put_u32(request, IB_CM_NLA_DENY, rule->admission == DENY);
	mnl_attr_nest_end(request, nest);
}

static void print_word(const char *label, const char *text)
{
	if (text)
		printf(" %s%s", label, text);
}

void rule_print(json_object *row, void *unused)
{
	uint64_t service_id = strtoull(text_of(row, "service_id") ?: "0", NULL, 16);
	unsigned int bits = GID_BITS;

	if (field(row, "peer") && !strchr(text_of(row, "peer"), ':')) {
		bits = IPV4_BITS;
		set_number(row, "peer_prefix", number_of(row, "peer_prefix") - GID_BITS + bits);
	}
	if (field(row, "service") && service_id <= UINT16_MAX)
		set_formatted(row, "service", "%u", (unsigned int)service_id);
	if (options.json) {
		json_list_add(row);
		return;
	}

	printf("%s:", text_of(row, "rule"));
	print_word("dev ", port_cell(row));
	print_word("peer ", text_of(row, "peer") ?: text_of(row, "peer_lid"));
	if (field(row, "peer") && number_of(row, "peer_prefix") != bits)
		printf("/%s", text_of(row, "peer_prefix"));
	print_word("service ", text_of(row, "service"));
	print_word("", settings_text(row, ' ', ' '));
	if (field(row, "deny"))
		print_word("", text_is(row, "deny", "true") ? "deny" : "allow");
	printf("  # hits %s\n", text_of(row, "hits"));
}
