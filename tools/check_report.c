// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a step of ibcm check says: its verdict, and its advice. */
#include <ctype.h>
#include <stdarg.h>

#include "check.h"

#define STEP_WIDTH	11
#define RESULT_WIDTH	9

static json_object *sentence(const char *format, va_list arguments)
{
	json_object *string;
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		need(NULL);
	string = need(json_object_new_string(text));
	free(text);
	return string;
}

static void conclude(json_object *step, const char *result, const char *format, va_list arguments)
{
	set_text(step, "result", result);
	json_object_object_add(step, "summary", sentence(format, arguments));
}

void step_passes(json_object *step, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	conclude(step, "ok", format, arguments);
	va_end(arguments);
}

void step_skipped(json_object *step, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	conclude(step, "skipped", format, arguments);
	va_end(arguments);
}

void step_fails(json_object *step, const char *cause, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	conclude(step, "failed", format, arguments);
	va_end(arguments);
	set_text(step, "cause", cause);
}

/* Adds a line below the verdict. */
void step_advises(json_object *step, const char *format, ...)
{
	va_list arguments;

	if (!field(step, "advice"))
		json_object_object_add(step, "advice", need(json_object_new_array()));
	va_start(arguments, format);
	json_object_array_add(field(step, "advice"), sentence(format, arguments));
	va_end(arguments);
}

void step_print(json_object *step)
{
	json_object *advice = field(step, "advice");

	printf("%-*s%-*s%s\n", STEP_WIDTH, text_of(step, "step"), RESULT_WIDTH,
	       text_is(step, "result", "failed") ? "FAILED" : text_of(step, "result"),
	       text_of(step, "summary"));
	for (size_t i = 0; advice && i < json_object_array_length(advice); i++)
		printf("    %s\n", json_object_get_string(json_object_array_get_idx(advice, i)));
	fflush(stdout);
}

/* A name as a cell that is safe to print, and to paste into a shell. */
const char *shell_word(const char *text)
{
	return quoted(escaped(text));
}

const char *address_cell(const struct in6_addr *address)
{
	return cell("%s", gid_text(address));
}

const char *port_name(const struct way *way)
{
	return cell("%s/%d", shell_word(way->port.ca_name), way->port.portnum);
}
