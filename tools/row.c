// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Turns the kernel's messages into rows. */
#include <inttypes.h>
#include <stdarg.h>
#include <time.h>

#include <linux/genetlink.h>

#include "ibcm.h"

/* 64-bit identifiers are strings: many JSON readers would round a number. */
enum kind {
	TEXT, U32, U64, FLAG, HEX32, HEX64, BYTES, GID, NEST,
	BOOLEAN, HEX16, SERVICE, TIME, RNR_CODE, ACK_CODE,
};

struct attribute {
	const char *name;
	enum kind kind;
};

static const struct attribute attributes[] = {
#include "attributes.h"
};

/* The fields that are named or written otherwise than their attributes */
static const struct attribute exceptions[COUNT(attributes)] = {
	[IB_CM_NLA_TIME] = { "time", TIME },
	[IB_CM_NLA_LOCAL_GID] = { "local", GID },
	[IB_CM_NLA_PEER_GID] = { "peer", GID },
	[IB_CM_NLA_SERVICE_ID] = { "service_id", SERVICE },
	[IB_CM_NLA_LOCAL_QPN] = { "qpn", U32 },
	[IB_CM_NLA_PKEY] = { "pkey", HEX16 },
	[IB_CM_NLA_LIMIT] = { "limits", NEST },
	[IB_CM_NLA_VALUE] = { "used", U64 },
	[IB_CM_NLA_RULE_NUMBER] = { "rule", U32 },
	[IB_CM_NLA_CONNECT_TIMEOUT] = { "connect_timeout_ms", U32 },
	[IB_CM_NLA_DISCONNECT_TIMEOUT] = { "disconnect_timeout_ms", U32 },
	[IB_CM_NLA_KEEPALIVE] = { "keepalive_ms", U32 },
	[IB_CM_NLA_DEAD_AFTER] = { "dead_after_ms", U32 },
	[IB_CM_NLA_RNR_TIMER] = { "rnr_timer", RNR_CODE },
	[IB_CM_NLA_ACK_TIMEOUT] = { "ack_timeout", ACK_CODE },
	[IB_CM_NLA_DENY] = { "deny", BOOLEAN },
};

json_object *field(json_object *row, const char *name)
{
	return json_object_object_get(row, name);
}

/* NULL if the row has no such field. */
const char *text_of(json_object *row, const char *name)
{
	return json_object_get_string(field(row, name));
}

/* json-c has no unsigned numbers before 0.14. All 64 bits survive the two conversions. */
uint64_t number_of(json_object *row, const char *name)
{
	return json_object_get_int64(field(row, name));
}

bool text_is(json_object *row, const char *name, const char *text)
{
	return !strcmp(text_of(row, name) ?: "", text);
}

void set_text(json_object *row, const char *name, const char *text)
{
	json_object_object_add(row, name, need(json_object_new_string(escaped(text))));
}

void set_number(json_object *row, const char *name, uint64_t number)
{
	json_object_object_add(row, name, need(json_object_new_int64(number)));
}

void set_formatted(json_object *row, const char *name, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		need(NULL);
	va_end(arguments);
	json_object_object_add(row, name, need(json_object_new_string(text)));
	free(text);
}

static void set_boolean(json_object *row, const char *name, bool value)
{
	json_object_object_add(row, name, need(json_object_new_boolean(value)));
}

static void set_code(json_object *row, const char *name, unsigned int code,
		     uint64_t (*code_ns)(unsigned int code))
{
	set_number(row, name, code);
	set_number(row, cell("%s_ns", name), code_ns(code));
}

static void set_bytes(json_object *row, const char *name, const struct nlattr *attr)
{
	const uint8_t *bytes = mnl_attr_get_payload(attr);
	size_t length = mnl_attr_get_payload_len(attr);
	char *hex = need(calloc(length + 1, 2));

	for (size_t i = 0; i < length; i++)
		sprintf(hex + 2 * i, "%02x", bytes[i]);
	set_formatted(row, name, "%s", hex);
	free(hex);
}

/* RFC 3339, in UTC, so that the texts sort as the times do. */
void set_time(json_object *row, const char *name, uint64_t ns)
{
	time_t seconds = ns / NS_PER_SECOND;
	char text[32];

	strftime(text, sizeof(text), "%FT%T", gmtime(&seconds));
	set_formatted(row, name, "%s.%06uZ", text, (unsigned int)(ns % NS_PER_SECOND / 1000));
}

/* The row's time, to the microsecond */
struct timeval time_of(json_object *row)
{
	struct tm utc = {};
	const char *fraction = strptime(text_of(row, "time"), "%FT%T.", &utc);

	return (struct timeval){ timegm(&utc), strtol(fraction, NULL, 10) };
}

double seconds_of(json_object *row)
{
	struct timeval time = time_of(row);

	return time.tv_sec + time.tv_usec / 1e6;
}

/* Reads back a field in hex, up to @size bytes of it. Returns their number. */
size_t bytes_of(json_object *row, const char *name, uint8_t *bytes, size_t size)
{
	const char *hex = text_of(row, name) ?: "";
	size_t count = 0;

	for (; *hex && count < size; hex += 2)
		bytes[count++] = strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
	return count;
}

static void add_attribute(json_object *row, const struct nlattr *attr);

/* A counter becomes row[group][name], and a limit row.limits[name]. */
static void add_figure(json_object *row, const char *name, const struct nlattr *nest)
{
	json_object *figure = need(json_object_new_object());
	bool counter = mnl_attr_get_type(nest) == IB_CM_NLA_COUNTER;
	const struct nlattr *attr;
	const char *group;

	mnl_attr_for_each_nested(attr, nest)
		add_attribute(figure, attr);
	group = counter ? text_of(figure, "group") : name;
	if (!field(row, group))
		json_object_object_add(row, group, need(json_object_new_object()));
	json_object_object_add(field(row, group), text_of(figure, "name"),
			       json_object_get(counter ? field(figure, "used") : figure));
	json_object_object_del(figure, "name");
	json_object_put(figure);
}

static void add_attribute(json_object *row, const struct nlattr *attr)
{
	unsigned int type = mnl_attr_get_type(attr);
	const struct attribute *known;
	const char *name;

	if (type >= COUNT(attributes) || !attributes[type].name)
		return;
	known = exceptions[type].name ? &exceptions[type] : &attributes[type];
	name = known->name;
	switch (known->kind) {
	case TEXT:
		set_text(row, name, mnl_attr_get_str(attr));
		break;
	case U32:
		set_number(row, name, mnl_attr_get_u32(attr));
		break;
	case U64:
		set_number(row, name, mnl_attr_get_u64(attr));
		break;
	case FLAG:
		set_boolean(row, name, true);
		break;
	case BOOLEAN:
		set_boolean(row, name, mnl_attr_get_u32(attr));
		break;
	case RNR_CODE:
		set_code(row, name, mnl_attr_get_u32(attr), rnr_timer_ns);
		break;
	case ACK_CODE:
		set_code(row, name, mnl_attr_get_u32(attr), ack_timeout_ns);
		break;
	case HEX16:
		set_formatted(row, name, "0x%04x", mnl_attr_get_u32(attr));
		break;
	case HEX32:
		set_formatted(row, name, "0x%08x", mnl_attr_get_u32(attr));
		break;
	case SERVICE:
		set_text(row, "service", service_text(mnl_attr_get_u64(attr)));
		set_formatted(row, name, "0x%016" PRIx64, mnl_attr_get_u64(attr));
		break;
	case HEX64:
		set_formatted(row, name, "0x%016" PRIx64, mnl_attr_get_u64(attr));
		break;
	case BYTES:
		set_bytes(row, name, attr);
		break;
	case GID:
		set_text(row, name, gid_text(mnl_attr_get_payload(attr)));
		break;
	case TIME:
		set_time(row, name, mnl_attr_get_u64(attr));
		break;
	case NEST:
		add_figure(row, name, attr);
		break;
	}
}

/* Adds @row to an array, which then shares it. */
void append_row(json_object *row, void *rows)
{
	if (json_object_array_add(rows, json_object_get(row)))
		need(NULL);
}

json_object *copy_row(json_object *row)
{
	json_object *copy = NULL;

	json_object_deep_copy(row, &copy, NULL);
	return need(copy);
}

static int by_time(const void *a, const void *b)
{
	return strcmp(text_of(*(json_object *const *)a, "time"),
		      text_of(*(json_object *const *)b, "time"));
}

void sort_by_time(json_object *rows)
{
	json_object_array_sort(rows, by_time);
}

json_object *row_from(const struct nlmsghdr *message)
{
	json_object *row = need(json_object_new_object());
	const struct nlattr *attr;

	mnl_attr_for_each(attr, message, GENL_HDRLEN)
		add_attribute(row, attr);
	return row;
}
