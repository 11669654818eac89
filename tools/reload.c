// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibcm reload. */
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "reload.h"

#define LOCK_FILE "/run/ibcm-reload.lock"
#define FALLBACK "/usr/libexec/ib-cm/fallback"

static struct plan plan;

static const char *kind_of(bool present, bool ours)
{
	return !present ? "none" : ours ? "ours" : "stock";
}

static const char *name_of(bool present, bool ours, const char *version)
{
	if (!present)
		return "no CM";
	return ours ? cell("the replacement CM %s", escaped(version)) : "the stock CM";
}

static const char *loaded_name(void)
{
	return name_of(loaded_identity("ib_cm"), netlink_has_family(),
		       file_text("/sys/module/ib_cm/version"));
}

static void print_json(const char *result, const char *summary)
{
	const char *path = kmod_module_get_path(plan.cm->picked);
	json_object *row = need(json_object_new_object()), *names = need(json_object_new_array());

	set_text(row, "result", result);
	set_formatted(row, "summary", "%s", summary);
	set_text(row, "from", kind_of(plan.cm->identity, plan.from_ours));
	set_text(row, "to", kind_of(path, plan.to_ours));
	set_text(row, "loaded", kind_of(loaded_identity("ib_cm"), netlink_has_family()));
	if (path)
		set_text(row, "file", path);
	for_each_module(module, &plan)
		json_object_array_add(names, need(json_object_new_string(escaped(module->name))));
	json_object_object_add(row, "modules", names);
	json_object_object_add(row, "findings", json_object_get(findings()));
	json_line(row);
	json_object_put(row);
}

static enum status conclude(enum status status, const char *result, const char *summary)
{
	char *text = need(strdup(summary));

	print_findings();
	if (options.json)
		print_json(result, text);
	else
		puts(text);
	free(text);
	return status;
}

static void print_plan(void)
{
	const char *path = kmod_module_get_path(plan.cm->picked);

	printf("%-10s%s\n", "From:", loaded_name());
	if (path)
		printf("%-10s%s, in %s\n", "To:",
		       name_of(true, plan.to_ours, file_info(plan.cm->picked, "version")),
		       escaped(path));
	printf("%-9s", "Modules:");
	for_each_module(module, &plan)
		printf(" %s", escaped(module->name));
	putchar('\n');
}

static void check_rules(void)
{
	json_object *rules = plan.from_ours ? netlink_rows(IB_CM_NL_GET_RULES) : NULL;
	const char *error = plan.to_ours ? policy_file_error() : NULL;

	if (error)
		report(OBSTACLE, "ib_cm", "bad_policy", "it would have no rules: %s", error);
	if (rules && json_object_array_length(rules))
		report(NOTE, "ib_cm", "rules", "%s", plan.to_ours ?
		       "the rules in force give way to those of " POLICY_FILE :
		       "the rules in force end, since the stock CM has none");
	json_object_put(rules);
}

static void look(void)
{
	for_each_module(module, &plan) {
		module->stays_out = !plan.to_ours && !strcmp(module->name, "ib_ucm");
		if (module->stays_out)
			report(NOTE, module->name, "stays_out",
			       "it cannot come back, since it does not run on the stock CM");
	}
	check_files(&plan);
	if (plan.to_ours && !access(FALLBACK, X_OK) && system(FALLBACK " needless"))
		report(OBSTACLE, "ib_cm", "other_build",
		       "it was built for another ib_core; install it again");
	check_rules();
	if (!plan.cm->identity)
		return;

	find_old_files(&plan);
	report(NOTE, "ib_cm", "pause", "no RDMA connection can be made or taken during the switch");
	if (!plan.cm->old)
		report(NOTE, "ib_cm", "no_way_back",
		       "the loaded one's file has gone, so a failure cannot bring it back%s",
		       plan.spare ? "; the stock CM would take its place" : "");
	/* Last, since this is what may change before the unloading. */
	check_users(&plan);
}

/* Held until the last of our processes ends */
static void lock(void)
{
	int file = open(LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (file < 0)
		err(STATUS_FAILED, "cannot open " LOCK_FILE);
	if (flock(file, LOCK_EX | LOCK_NB))
		errx(STATUS_FAILED, "another reload is under way");
}

/*
 * Returns in a child with a session of its own, which even a SIGKILL for the command or its
 * process group does not reach. The parent passes its status on.
 */
static void leave_signals_behind(void)
{
	pid_t child;
	int status;

	for (int number = 1; number < NSIG; number++)
		signal(number, number == SIGCHLD ? SIG_DFL : SIG_IGN);
	child = fork();
	if (child < 0)
		err(STATUS_FAILED, "cannot start the switch; nothing has changed");
	if (!child) {
		setsid();
		return;
	}
	if (waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
		errx(STATUS_INCOMPLETE, "the switch was killed; see lsmod for what is loaded");
	exit(WEXITSTATUS(status));
}

/* The terminal may have gone with an interface. */
static void log_outcome(const char *summary)
{
	json_object *row;

	openlog("ibcm", 0, LOG_DAEMON);
	for_each_row(row, findings())
		syslog(LOG_NOTICE, "reload: %s: %s: %s", text_of(row, "kind"),
		       text_of(row, "module"), text_of(row, "summary"));
	syslog(LOG_NOTICE, "reload: %s", summary);
}

/* Returns what modprobe.d's commands have printed, which must not block or get into JSON. */
static char *switch_quietly(void)
{
	int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	int errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	int kept = memfd_create("output", MFD_CLOEXEC);

	dup2(kept, STDOUT_FILENO);
	dup2(kept, STDERR_FILENO);
	switch_modules(&plan);
	dup2(output, STDOUT_FILENO);
	dup2(errors, STDERR_FILENO);
	return whole_text(cell("/proc/self/fd/%d", kept));
}

static enum status carry_out(void)
{
	enum status status = STATUS_OK;
	const char *result = "switched", *outcome = "Done";
	char *commands_said;

	leave_signals_behind();
	commands_said = switch_quietly();
	if (reported(MISSING)) {
		status = STATUS_INCOMPLETE;
		result = "incomplete";
		outcome = reported(FAILURE) ? "Failed, and not all is back" : "Not all is back";
	} else if (reported(FAILURE)) {
		status = STATUS_FAILED;
		result = "restored";
		outcome = "Failed, and the modules are as before";
	}
	outcome = cell("%s: %s is loaded.", outcome, loaded_name());
	log_outcome(outcome);
	/* On stock, the command that loads the rules only says that it cannot. */
	if (commands_said && (plan.to_ours || status))
		fprintf(stderr, "%s\n", commands_said);
	free(commands_said);
	return conclude(status, result, outcome);
}

enum status run_reload(void)
{
	if (*options.words)
		errx(STATUS_USAGE, "reload does not take \"%s\"; it loads what modprobe would pick",
		     escaped(*options.words));
	/* Nobody else can see all that uses a module. */
	if (geteuid())
		errx(STATUS_FAILED, "reload needs root");
	lock();
	find_modules(&plan);
	if (kmod_module_get_initstate(plan.cm->picked) == KMOD_MODULE_BUILTIN)
		errx(STATUS_FAILED, "this kernel's CM is built in, and cannot be replaced");
	if (is_loaded_from(plan.cm->picked))
		return conclude(STATUS_OK, "nothing_to_do",
				cell("Nothing to do: modprobe would pick %s, which is loaded.",
				     loaded_name()));

	if (!options.json)
		print_plan();
	look();
	if (!reported(OBSTACLE) && reported(LOSS) && !options.force)
		return conclude(STATUS_REFUSED, "needs_force",
				"Nothing has changed. To accept those losses, add --force.");
	if (!reported(OBSTACLE) && !options.dry_run)
		offer_files(&plan);
	if (reported(OBSTACLE))
		return conclude(STATUS_REFUSED, "refused", "Refused. Nothing has changed.");
	if (options.dry_run)
		return conclude(STATUS_OK, "ready", "Nothing is in the way. This was a dry run.");
	print_findings();
	return carry_out();
}
