// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Fills in a sentence about a row. In a pattern, {name} stands for a field or for one of
 * the phrases below, and {$name} for the same as a word of a shell command.
 */
#include <inttypes.h>

#include "why.h"

static const char *tries(json_object *row)
{
	uint64_t count = number_of(row, "retries") + 1;

	return cell("%" PRIu64 " %s", count, count == 1 ? "try" : "tries");
}

static const char *code(json_object *row)
{
	if (!field(row, "code_text"))
		return text_of(row, "code");
	return cell("%s (%s)", text_of(row, "code"), text_of(row, "code_text"));
}

static const char *waited(json_object *row)
{
	return short_time_text(number_of(row, "waited_ms") * 1000);
}

static const char *lived(json_object *row)
{
	return short_time_text(number_of(row, "lived_ms") * 1000);
}

static const char *error(json_object *row)
{
	return strerror(number_of(row, "errno"));
}

static const char *user(json_object *row)
{
	return field(row, "process") ? cell("The program %s", owner_cell(row)) :
				       "The program or module on this host";
}

static const char *ender(json_object *row)
{
	return text_is(row, "ended_by", "peer") ? "the peer" : "this host";
}

/* As IP knows the peer, where it does */
static const char *address(json_object *row)
{
	const char *text = text_of(row, "peer_ip") ?: text_of(row, "peer");

	if (text && !strncmp(text, "fe80:", strlen("fe80:")) && field(row, "interface"))
		return cell("%s%%%s", text, text_of(row, "interface"));
	return text;
}

/* Without an interface to choose them, the check must be told the port and the partition. */
static const char *check_command(json_object *row)
{
	const char *target = quoted(address(row) ?: "ADDRESS");

	if (!text_is(row, "link", "infiniband") || field(row, "peer_ip") || !field(row, "pkey"))
		return cell("`ibcm check %s`", target);
	return cell("`ibcm check dev %s --pkey %s %s`", quoted(port_cell(row)),
		    text_of(row, "pkey"), target);
}

static const char *peer(json_object *row)
{
	return text_of(row, "peer_ip") ?: peer_cell(row);
}

static const char *asked_for(json_object *row)
{
	return text_of(row, "asked_for") ?: text_of(row, "local") ?: "this port's GID";
}

static const char *interface(json_object *row)
{
	return text_of(row, "interface") ?: "its interface";
}

static const struct {
	const char *name;
	const char *(*text)(json_object *row);
} phrases[] = {
	{ "tries", tries }, { "code", code }, { "waited", waited }, { "lived", lived },
	{ "error", error }, { "User", user }, { "ender", ender }, { "check", check_command },
	{ "peer", peer }, { "asked_for", asked_for }, { "interface", interface },
};

static const char *value_of(json_object *row, const char *name)
{
	for (size_t i = 0; i < COUNT(phrases); i++)
		if (!strcmp(name, phrases[i].name))
			return phrases[i].text(row) ?: "0";
	return text_of(row, name) ?: "0";
}

void set_sentence(json_object *row, const char *name, const char *pattern)
{
	char *sentence;
	size_t size;
	FILE *out = need(open_memstream(&sentence, &size));

	for (; *pattern; pattern++) {
		int length = strcspn(pattern, "}");

		if (*pattern != '{') {
			fputc(*pattern, out);
			continue;
		}
		if (pattern[1] == '$')
			fputs(quoted(value_of(row, cell("%.*s", length - 2, pattern + 2))), out);
		else
			fputs(value_of(row, cell("%.*s", length - 1, pattern + 1)), out);
		pattern += length;
	}
	fclose(out);
	set_formatted(row, name, "%s", (char *)need(sentence));
	free(sentence);
}
