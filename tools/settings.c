// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The settings that a rule can give, to and from text. */
#include "ibcm.h"

#define US		UINT64_C(1000)
#define MS		(1000 * US)
#define SECOND		(1000 * MS)
#define CODES		32

static const struct {
	const char *name;
	uint64_t ns;
} units[] = {
	{ "h", 3600 * SECOND }, { "m", 60 * SECOND }, { "s", SECOND }, { "ms", MS }, { "us", US },
	{ "min", 60 * SECOND }, { "sec", SECOND }, { "msec", MS }, { "usec", US },
	{ "d", 24 * 3600 * SECOND },
};

/* The codes go up by halves and thirds in turn, from 10 us. Code 0 follows code 31. */
uint64_t rnr_timer_ns(unsigned int code)
{
	code = code % CODES ?: CODES;
	return code == 1 ? 10 * US : (code % 2 ? 30 : 20) * US << (code / 2 - 1);
}

/* Code 0 waits for ever. */
uint64_t ack_timeout_ns(unsigned int code)
{
	return code ? UINT64_C(4096) << code % CODES : 0;
}

const struct setting settings[TIME_SETTINGS] = {
	{ "connect-timeout", "connect_timeout_ms", IB_CM_MIN_TIMEOUT_MS, IB_CM_MAX_TIMEOUT_MS },
	{ "disconnect-timeout", "disconnect_timeout_ms", IB_CM_MIN_TIMEOUT_MS,
	  IB_CM_MAX_TIMEOUT_MS },
	{ "keepalive", "keepalive_ms", IB_CM_MIN_KEEPALIVE_MS, IB_CM_MAX_KEEPALIVE_MS },
	{ "dead-after", "dead_after_ms", IB_CM_MIN_DEAD_MS, IB_CM_MAX_KEEPALIVE_MS },
	{ "rnr-timer", "rnr_timer", 1, 0, rnr_timer_ns },
	{ "ack-timeout", "ack_timeout", 1, CODES - 1, ack_timeout_ns },
};

static uint64_t ns_of(const struct setting *setting, uint32_t value)
{
	return setting->code_ns ? setting->code_ns(value) : value * MS;
}

/* Reading it back gives the same value. */
const char *setting_text(const struct setting *setting, uint32_t value)
{
	uint64_t ns = ns_of(setting, value);
	size_t unit = setting->code_ns ? 2 : 0;

	if (!ns)
		return "off";
	while (setting->code_ns ? ns < units[unit].ns : ns % units[unit].ns)
		unit++;
	return cell("%.*g%s", setting->code_ns ? 4 : 9, (double)ns / units[unit].ns,
		    units[unit].name);
}

/* A number with its unit */
bool parse_time(const char *text, double *ns)
{
	size_t digits = strspn(text, "0123456789.");
	char *end;

	*ns = strtod(cell("%.*s", (int)digits, text), &end);
	for (size_t i = 0; digits && !*end && i < COUNT(units); i++) {
		if (!strcasecmp(text + digits, units[i].name)) {
			*ns *= units[i].ns;
			return true;
		}
	}
	return false;
}

static double distance(double a, double b)
{
	return a > b ? a - b : b - a;
}

static uint32_t nearest_code(const struct setting *setting, double ns)
{
	uint32_t nearest = 1;

	for (uint32_t code = 0; code < CODES; code++)
		if (setting->code_ns(code) &&
		    distance(setting->code_ns(code), ns) < distance(setting->code_ns(nearest), ns))
			nearest = code;
	return nearest;
}

/* Returns what is wrong with @text, or NULL. */
const char *parse_setting(const struct setting *setting, const char *text, uint32_t *value)
{
	/* So that the ends of a range of codes may be written with fewer digits */
	double slack = setting->code_ns ? 1.05 : 1, ns;

	*value = 0;
	if (!strcasecmp(text, "off") && !ns_of(setting, 0))
		return NULL;
	if (!parse_time(text, &ns))
		return cell("%s takes a time with its unit, such as 500ms, 1.5s or 2m, not \"%s\"",
			    setting->name, escaped(text));
	if (ns * slack < ns_of(setting, setting->least) ||
	    ns / slack > ns_of(setting, setting->most))
		return cell("%s must be from %s to %s, not %s", setting->name,
			    setting_text(setting, setting->least),
			    setting_text(setting, setting->most), text);
	*value = setting->code_ns ? nearest_code(setting, ns) : (uint32_t)(ns / MS + 0.5);
	return NULL;
}

/* Does @text, which parse_setting() has made @value of, name another time than that? */
bool was_rounded(const struct setting *setting, const char *text, uint32_t value)
{
	double typed, shown;

	return parse_time(text, &typed) && parse_time(setting_text(setting, value), &shown) &&
	       distance(typed, shown) >= 1;
}
