// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibcm metrics: the counters, in Prometheus's text format. */
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ibcm.h"

/* Each is a group of a port's counters. */
static const struct counter {
	const char *group;
	const char *label;
	const char *help;
} counters[] = {
	{ "sent", "message", "Messages sent, with the resent ones." },
	{ "resent", "message", "Messages sent again." },
	{ "received", "message", "Messages received." },
	{ "duplicates", "message", "Messages received again." },
	{ "drops", "reason", "Messages dropped or delayed; see ibcm(8)." },
	{ "rejects", "reason", "Messages refused; see ibcm(8)." },
	{ "oddities", "reason", "Messages taken although they were odd; see ibcm(8)." },
	{ "endings", "reason", "Connections ended by a probe or by hand." },
};

static FILE *out;
static const char *metric;

static void begin(const char *name, const char *type, const char *help)
{
	static char current[64];

	snprintf(current, sizeof(current), "ibcm_%s", name);
	metric = current;
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", metric, help, metric, type);
}

/* Only the device's name is a user's text, and set_text() has left no line break in it. */
static void put(const char *suffix, json_object *port, const char *label, const char *value,
		const char *figure)
{
	fprintf(out, "%s%s{device=\"", metric, suffix);
	for (const char *name = text_of(port, "device"); *name; name++)
		fprintf(out, strchr("\"\\", *name) ? "\\%c" : "%c", *name);
	fprintf(out, "\",port=\"%s\"", text_of(port, "port"));
	if (label)
		fprintf(out, ",%s=\"%s\"", label, value);
	fprintf(out, "} %s\n", figure);
}

/* With a @part, each entry of the group is an object that has it. */
static void put_group(json_object *ports, const char *group, const char *label, const char *part)
{
	json_object_iter each;
	json_object *port;

	for_each_row(port, ports)
		json_object_object_foreachC(field(port, group), each)
			put("", port, label, each.key,
			    part ? text_of(each.val, part) : json_object_get_string(each.val));
}

static void count_connection(json_object *connection, void *ports)
{
	const char *state = text_of(connection, "state");
	json_object *port;

	for_each_row(port, ports)
		if (text_is(port, "device", text_of(connection, "device")) &&
		    number_of(port, "port") == number_of(connection, "port"))
			set_number(field(port, "states"), state,
				   number_of(field(port, "states"), state) + 1);
}

static void put_connections(json_object *ports)
{
	static const char *const states[] = { CONNECTION_STATES };
	json_object *port;

	for_each_row(port, ports) {
		json_object_object_add(port, "states", need(json_object_new_object()));
		for (size_t i = 0; i < COUNT(states); i++)
			set_number(field(port, "states"), states[i], 0);
	}
	netlink_dump(IB_CM_NL_GET_CONNECTIONS, count_connection, ports);
	begin("connections", "gauge", "Ends of connections, by state.");
	put_group(ports, "states", "state", NULL);
}

static void put_handshakes(json_object *ports)
{
	json_object_iter bucket;
	json_object *port;

	begin("handshake_seconds", "histogram", "The time from a request to its connection.");
	for_each_row(port, ports) {
		uint64_t count = 0;

		json_object_object_foreachC(field(port, "handshakes"), bucket) {
			double bound_us = strtod(bucket.key, NULL);

			count += json_object_get_int64(bucket.val);
			put("_bucket", port, "le",
			    strcmp(bucket.key, "inf") ? cell("%.9g", bound_us / 1e6) : "+Inf",
			    cell("%" PRIu64, count));
		}
		put("_sum", port, NULL, NULL,
		    cell("%.6f", number_of(port, "handshake_total_us") / 1e6));
		put("_count", port, NULL, NULL, cell("%" PRIu64, count));
	}
}

static void put_ports(void)
{
	json_object *port, *ports = need(json_object_new_array());
	json_object *errors = netlink_rows(IB_CM_NL_GET_POLICY_ERROR);

	begin("policy_failed", "gauge", "1 if the latest load of rules failed.");
	fprintf(out, "%s %zu\n", metric, json_object_array_length(errors));

	netlink_dump(IB_CM_NL_GET_STATS, append_row, ports);
	begin("port_stopped", "gauge", "1 if the port's QP1 has stopped, or its sends are stuck.");
	for_each_row(port, ports)
		put("", port, NULL, NULL,
		    field(port, "stopped") || field(port, "stuck_ms") ? "1" : "0");
	put_connections(ports);
	put_handshakes(ports);
	for (const struct counter *each = counters; each < counters + COUNT(counters); each++) {
		begin(cell("%s_total", each->group), "counter", each->help);
		put_group(ports, each->group, each->label, NULL);
	}
	begin("limit_used", "gauge", "How much of a limit is in use.");
	put_group(ports, "limits", "limit", "used");
	begin("limit_maximum", "gauge", "The limit.");
	put_group(ports, "limits", "limit", "maximum");
	json_object_put(ports);
	json_object_put(errors);
}

/* The collector must never read half a file. It passes over one whose name ends otherwise. */
static void replace_file(const char *text, size_t size)
{
	struct stat old;
	char *draft;
	int fd;

	if (!stat(options.file, &old) && !S_ISREG(old.st_mode))
		errx(STATUS_FAILED, "%s is not a plain file", escaped(options.file));
	if (asprintf(&draft, "%s.XXXXXX", options.file) < 0)
		need(NULL);
	fd = mkstemp(draft);
	if (fd < 0 || write(fd, text, size) != (ssize_t)size || fchmod(fd, 0644) || close(fd) ||
	    rename(draft, options.file)) {
		warn("cannot write %s", escaped(options.file));
		if (fd >= 0)
			unlink(draft);
		exit(STATUS_FAILED);
	}
	free(draft);
}

enum status metrics(void)
{
	bool loaded = netlink_has_family();
	size_t size;
	char *text;

	out = need(open_memstream(&text, &size));
	begin("up", "gauge", "1 if this CM is loaded; 0 for the kernel's own, or none.");
	fprintf(out, "%s %d\n", metric, loaded);
	if (loaded)
		put_ports();
	if (fclose(out))
		need(NULL);
	if (options.file && strcmp(options.file, "-"))
		replace_file(text, size);
	else
		fputs(text, stdout);
	free(text);
	return STATUS_OK;
}
