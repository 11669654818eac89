// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What ibcm reload has found. */
#include <stdarg.h>

#include "reload.h"

static const struct {
	const char *name;
	const char *label;
} kinds[] = {
	[OBSTACLE] = { "obstacle", "Obstacle:" },
	[LOSS] = { "loss", "Loss:" },
	[NOTE] = { "note", "Note:" },
	[FAILURE] = { "failure", "FAILED:" },
	[MISSING] = { "missing", "MISSING:" },
};

static size_t counts[COUNT(kinds)];

json_object *findings(void)
{
	static json_object *all;

	if (!all)
		all = need(json_object_new_array());
	return all;
}

/* Prints nothing yet. The arguments must have been escaped. Returns a row to add fields to. */
json_object *report(enum finding kind, const char *module, const char *cause,
		    const char *format, ...)
{
	json_object *row = need(json_object_new_object());
	va_list arguments;
	char *summary;

	va_start(arguments, format);
	if (vasprintf(&summary, format, arguments) < 0)
		need(NULL);
	va_end(arguments);
	set_text(row, "kind", kinds[kind].name);
	set_text(row, "module", module);
	set_text(row, "cause", cause);
	set_formatted(row, "summary", "%s", summary);
	free(summary);
	append_row(row, findings());
	json_object_put(row);
	counts[kind]++;
	return row;
}

size_t reported(enum finding kind)
{
	return counts[kind];
}

/* Those that are new since the last call, kind by kind */
void print_findings(void)
{
	static size_t printed;
	size_t count = json_object_array_length(findings());

	for (size_t kind = 0; kind < COUNT(kinds) && !options.json; kind++) {
		for (size_t i = printed; i < count; i++) {
			json_object *row = json_object_array_get_idx(findings(), i);

			if (text_is(row, "kind", kinds[kind].name))
				printf("%-10s%s: %s\n", kinds[kind].label, text_of(row, "module"),
				       text_of(row, "summary"));
		}
	}
	printed = count;
	fflush(stdout);
}
