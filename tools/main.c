// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The command line. */
#include <getopt.h>
#include <limits.h>

#include "ibcm.h"

#define MAX_SECONDS 3600

enum { OPTION_PKEY = UCHAR_MAX + 1, OPTION_LID, OPTION_CHECK, OPTION_FIRST, OPTION_FORCE };

static const char usage[] =
	"Usage: ibcm [OPTIONS] [COMMAND] [FILTER]...\n"
	"       ibcm [OPTIONS] ping [dev DEVICE[/PORT]] LID|GID|ADDRESS\n"
	"       ibcm [OPTIONS] check [dev DEVICE[/PORT]] ADDRESS|NAME|GID[:PORT]\n"
	"       ibcm [OPTIONS] policy show | add RULE | del NUMBER | flush\n"
	"       ibcm policy load [--check] [FILE]\n"
	"       ibcm [OPTIONS] reload [--dry-run] [--force]\n"
	"Shows what the InfiniBand Connection Manager is doing, and sets its rules.\n"
	"\n"
	"Commands, which may be shortened:\n"
	"  show                 connections (the default)\n"
	"  listeners            listeners, with their masks and comparisons\n"
	"  stats                counters, and limits with their use\n"
	"  monitor              state changes, resends, rejects and drops, live\n"
	"  why                  the latest failed connections, and what to check\n"
	"  history              the connections that have ended lately\n"
	"  capture -w FILE      write the CM's messages as a pcap\n"
	"  metrics [-w FILE]    the counters, for Prometheus\n"
	"  ping                 ask a peer's CM for an answer\n"
	"  check                walk the way of a connection, and find the step that fails\n"
	"  probe                ask the peers whether connections still stand\n"
	"  kill                 end the connections that pass a filter\n"
	"  policy               show or change the rules\n"
	"  reload               switch to the CM that modprobe would now pick\n"
	"\n"
	"Filters:\n"
	"  dev DEVICE[/PORT]    such as mlx5_0/1; or a network interface\n"
	"  state STATE          such as established, or est\n"
	"  peer PEER            an IP address or GID, with or without /LENGTH; a LID; or a name\n"
	"  service SERVICE      a service ID, a port, or one such as tcp:4420\n"
	"  port PORT            a TCP or UDP port\n"
	"  pid PID, owner NAME  the process, or its or a module's name\n"
	"  qpn QPN              our QP\n"
	"  since TIME           such as 10m, 14:30 or 2026-03-01\n"
	"  cause CAUSE          as why or history prints it\n"
	"\n"
	"A rule is [priority NUMBER], any of dev, peer and service, and some settings:\n"
	"  deny | allow         for incoming requests\n"
	"  connect-timeout TIME, disconnect-timeout TIME\n"
	"                       the whole time until the owner is told, such as 10s\n"
	"  keepalive TIME       how often to ask whether a connection stands\n"
	"  dead-after TIME      how long a host may be silent\n"
	"  rnr-timer TIME, ack-timeout TIME\n"
	"                       the QP's timers, such as 1ms\n"
	"\n"
	"Options:\n"
	"  -j, --json           print JSON\n"
	"  -p, --pretty         print indented JSON\n"
	"  -d, --details        add communication IDs, settings, and counters that are 0\n"
	"  -h, --help           print this\n"
	"  -V, --version        print the version\n"
	"Options of policy load:\n"
	"      --check          only read the file\n"
	"      --first          do nothing if the rules have been set since ib_cm was loaded\n"
	"Options of reload:\n"
	"  -n, --dry-run        only say what it would do\n"
	"      --force          go on even if an interface or a target loses its settings\n"
	"Options of capture and metrics:\n"
	"  -w, --write FILE     the file to write\n"
	"Options of ping; check takes the last three:\n"
	"  -c, --count N        probes to send (3); for capture, messages to write\n"
	"  -i, --interval SECS  the pause between them (1)\n"
	"  -W, --timeout SECS   the wait for each answer (2)\n"
	"      --pkey P_KEY     the partition (0xffff)\n"
	"      --lid LID        reach the GID through this LID, without a path query\n"
	"\n"
	"Exit status: 0 success, 1 no answer, a failed check, no such connection or a\n"
	"refused reload, 2 wrong usage, 3 another CM or none is loaded, 4 any other\n"
	"failure, 5 a reload could not bring all back. See ibcm(8).\n";

#define CONNECTION_FILTERS "dev, state, peer, service, port, pid, owner, qpn, since"
#define RECORD_FILTERS "dev, peer, service, port, pid, owner, qpn, since, cause"

static const struct command {
	const char *name;
	enum status (*run)(void);
	const char *filters;
	/* Its device may have gone, or be yet to come. */
	bool any_device;
} commands[] = {
	{ "show", show, CONNECTION_FILTERS },
	{ "listeners", listeners, "dev, service, port, pid, owner" },
	{ "stats", stats, "dev" },
	{ "monitor", monitor, "dev, state, peer, service, port, qpn", true },
	{ "why", why, RECORD_FILTERS, true },
	{ "ping", ping, "dev" },
	/* A shortened word takes the first that fits, so new commands go last. */
	{ "policy", run_policy },
	{ "probe", probe_connections, CONNECTION_FILTERS },
	{ "kill", kill_connections, CONNECTION_FILTERS },
	{ "check", check, "dev" },
	{ "history", history, RECORD_FILTERS, true },
	{ "capture", capture_packets, "dev, peer, service, port", true },
	{ "metrics", metrics, "dev" },
	{ "reload", run_reload },
};

static const struct filter {
	const char *name;
	const char **value;
} filters[] = {
	{ "dev", &options.device }, { "state", &options.state }, { "peer", &options.peer },
	{ "service", &options.service }, { "port", &options.service_port }, { "pid", &options.pid },
	{ "owner", &options.owner }, { "qpn", &options.qpn }, { "since", &options.since },
	{ "cause", &options.cause },
};

static unsigned int number_argument(const char *what, const char *text,
				    unsigned int most)
{
	uint64_t number;

	if (!parse_number(text, most, &number) || !number)
		errx(STATUS_USAGE, "%s must be a number from 1 to %u (%#x), not \"%s\"",
		     what, most, most, text);
	return number;
}

static double seconds_argument(const char *what, const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds >= 0.001 && seconds <= MAX_SECONDS))
		errx(STATUS_USAGE, "%s must be from 0.001 to %d seconds, not \"%s\"",
		     what, MAX_SECONDS, text);
	return seconds;
}

static void parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "pretty", no_argument, NULL, 'p' },
		{ "details", no_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ "count", required_argument, NULL, 'c' },
		{ "interval", required_argument, NULL, 'i' },
		{ "timeout", required_argument, NULL, 'W' },
		{ "write", required_argument, NULL, 'w' },
		{ "pkey", required_argument, NULL, OPTION_PKEY },
		{ "lid", required_argument, NULL, OPTION_LID },
		{ "check", no_argument, NULL, OPTION_CHECK },
		{ "first", no_argument, NULL, OPTION_FIRST },
		{ "dry-run", no_argument, NULL, 'n' },
		{ "force", no_argument, NULL, OPTION_FORCE },
		{}
	};
	int option;

	while ((option = getopt_long(argc, argv, "jpdhVnc:i:W:w:", known, NULL)) != -1) {
		switch (option) {
		case 'p':
			options.pretty = true;
			options.json = true;
			break;
		case 'j':
			options.json = true;
			break;
		case 'd':
			options.details = true;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(STATUS_OK);
		case 'V':
			puts("ibcm " VERSION);
			exit(STATUS_OK);
		case 'c':
			options.count = number_argument("the count", optarg, INT_MAX);
			break;
		case 'i':
			options.interval = seconds_argument("the interval", optarg);
			break;
		case 'W':
			options.timeout = seconds_argument("the timeout", optarg);
			break;
		case 'w':
			options.file = optarg;
			break;
		case OPTION_PKEY:
			options.pkey = number_argument("the P_Key", optarg, UINT16_MAX);
			break;
		case OPTION_LID:
			options.lid = number_argument("the LID", optarg, MAX_UNICAST_LID);
			break;
		case OPTION_FIRST:
			options.first = true;
			break;
		case OPTION_CHECK:
			options.check = true;
			break;
		case 'n':
			options.dry_run = true;
			break;
		case OPTION_FORCE:
			options.force = true;
			break;
		default:
			errx(STATUS_USAGE, "see ibcm --help");
		}
	}
}

static const struct command *find_command(const char *word)
{
	if (!strcasecmp(word, "help")) {
		fputs(usage, stdout);
		exit(STATUS_OK);
	}
	for (size_t i = 0; i < COUNT(commands); i++)
		if (!strncasecmp(word, commands[i].name, strlen(word)))
			return &commands[i];
	return NULL;
}

static const struct filter *find_filter(const char *word)
{
	for (size_t i = 0; i < COUNT(filters); i++)
		if (!strcasecmp(word, filters[i].name))
			return &filters[i];
	return NULL;
}

static bool has_target(const struct command *command)
{
	return command->run == ping || command->run == check;
}

static void parse_words(const struct command *command, char **words)
{
	for (; *words; words++) {
		const struct filter *filter = find_filter(*words);

		if (!filter && has_target(command) && !options.target) {
			options.target = *words;
			continue;
		}
		if (!filter || !strstr(command->filters, filter->name))
			errx(STATUS_USAGE, "%s does not take \"%s\"; it takes %s",
			     command->name, escaped(*words), command->filters);
		if (*filter->value || !words[1])
			errx(STATUS_USAGE, "\"%s\" takes one value", *words);
		*filter->value = *++words;
		options.filters++;
	}
}

static void split_device(void)
{
	char *slash = options.device ? strchr(options.device, '/') : NULL;

	if (slash) {
		*slash = '\0';
		options.port = number_argument("the port", slash + 1, UINT16_MAX);
	}
}

static void check_options(const struct command *command)
{
	bool captures = command->run == capture_packets;
	bool writes = captures || command->run == metrics;

	if (command->run != ping && (options.interval || (options.count && !captures)))
		errx(STATUS_USAGE, "-i is for ping, and -c for ping and capture");
	if (!has_target(command) && (options.timeout || options.pkey || options.lid))
		errx(STATUS_USAGE, "-W, --pkey and --lid are for ping and check");
	if ((options.check || options.first) && command->run != run_policy)
		errx(STATUS_USAGE, "--check and --first are for policy load");
	if ((options.dry_run || options.force) && command->run != run_reload)
		errx(STATUS_USAGE, "--dry-run and --force are for reload");
	if (options.file && !writes)
		errx(STATUS_USAGE, "-w is for capture and metrics");
	if (options.json && writes)
		errx(STATUS_USAGE, "%s has no JSON", command->name);
}

static void prepare_device(const struct command *command)
{
	const char *problem = options.device ? find_device() : NULL;

	/* For a check that is a step which fails. */
	if (!problem || command->run == check)
		return;
	if (!command->any_device)
		errx(STATUS_FAILED, "%s", problem);
	warnx("%s", problem);
}

int main(int argc, char **argv)
{
	const struct command *command = &commands[0];
	enum status status;
	char **words;

	parse_options(argc, argv);
	words = argv + optind;
	if (*words && !find_filter(*words)) {
		command = find_command(*words);
		if (!command)
			errx(STATUS_USAGE, "there is no command \"%s\"; see ibcm --help", *words);
		words++;
	}
	if (command->filters)
		parse_words(command, words);
	else
		options.words = words;
	split_device();
	check_options(command);
	prepare_device(command);
	filter_prepare();
	status = command->run();
	if (fflush(stdout) || ferror(stdout))
		err(STATUS_FAILED, "cannot write");
	return status;
}
