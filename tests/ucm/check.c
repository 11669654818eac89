// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Usage: OWN_ADDRESS [CASE...]. Prints "ok CASE" or "FAIL CASE" for each. */

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "check.h"

#define CASE_SECONDS	120
#define PARAMETERS	"/sys/module/ib_ucm/parameters/"
#define LIMITS_HIT	"/sys/class/infiniband_cm/ucm0/limits_hit/"

const char *own_address;

static struct {
	const char *name;
	void (*run)(void);
} cases[128];
static size_t case_count;

void add_case(const char *name, void (*run)(void))
{
	expect_true(case_count < ARRAY_SIZE(cases));
	cases[case_count].name = name;
	cases[case_count++].run = run;
}

void check_equal(long long got, long long wanted, const char *text,
		 const char *file, int line)
{
	if (got == wanted)
		return;
	printf("%s:%d: %s is %lld (%#llx), not %lld (%#llx); errno is %d\n",
	       file, line, text, got, got, wanted, wanted, errno);
	_exit(1);
}

void check_bytes(const void *got, const void *wanted, size_t size,
		 const char *file, int line)
{
	const uint8_t *ours = got, *theirs = wanted;

	if (!memcmp(got, wanted, size))
		return;
	for (size_t i = 0; i < size; i++)
		if (ours[i] != theirs[i])
			printf("%s:%d: byte %zu is %#x, not %#x\n", file, line,
			       i, ours[i], theirs[i]);
	_exit(1);
}

void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);

	expect_eq(write(fd, text, strlen(text)), strlen(text));
	close(fd);
}

/* The text lasts until the thread's next call. An unreadable file is empty. */
char *read_file(const char *path)
{
	static __thread char text[4096];
	int fd = open(path, O_RDONLY);
	ssize_t size = read(fd, text, sizeof(text) - 1);

	text[size < 0 ? 0 : size] = '\0';
	close(fd);
	return text;
}

void become(uid_t user)
{
	must(syscall(SYS_setresuid, -1, 0, -1));
	must(syscall(SYS_setresuid, -1, user, -1));
}

void set_parameter(const char *name, const char *value)
{
	char path[128];

	snprintf(path, sizeof(path), PARAMETERS "%s", name);
	write_file(path, value);
}

static long read_number(const char *folder, const char *name)
{
	char path[128];

	snprintf(path, sizeof(path), "%s%s", folder, name);
	return atol(read_file(path));
}

/* As they were when the case began */
static struct limit {
	const char *name;
	char value[24];
	long hits;
} limits[] = {
	{ .name = "max_ids" }, { .name = "max_backlog" }, { .name = "max_id_events" },
	{ .name = "max_user_masks" }, { .name = "max_shared_masks" },
	{ .name = "max_user_ids" }, { .name = "max_user_requests" },
	{ .name = CM_PARAMETER "max_source_requests" }, { .name = CM_PARAMETER "max_port_sends" },
	{}
};

long limit_hits(const char *name)
{
	struct limit *limit = limits;

	while (strcmp(limit->name, name))
		limit++;
	return read_number(LIMITS_HIT, name) - limit->hits;
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	must(pthread_create(&thread, NULL, run, argument));
	return thread;
}

static struct {
	void *(*run)(void *argument);
	atomic_int tid;
} sleeper;

static void *run_sleeper(void *argument)
{
	sleeper.tid = gettid();
	return sleeper.run(argument);
}

pthread_t start_sleeper(void *(*run)(void *), void *argument)
{
	pthread_t thread;
	char path[64];

	sleeper.run = run;
	sleeper.tid = 0;
	thread = start_thread(run_sleeper, argument);
	wait_until(sleeper.tid);
	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", sleeper.tid);
	wait_until(!*read_file(path) || strstr(read_file(path), ") S "));
	expect_true(*read_file(path));
	return thread;
}

intptr_t join(pthread_t thread)
{
	void *result;

	must(pthread_join(thread, &result));
	return (intptr_t)result;
}

static bool run_case(const char *name, void (*run)(void))
{
	time_t start = time(NULL);
	pid_t child;
	int status;

	for (struct limit *limit = limits; limit->name; limit++) {
		snprintf(limit->value, sizeof(limit->value), "%ld",
			 read_number(PARAMETERS, limit->name));
		limit->hits = read_number(LIMITS_HIT, limit->name);
	}
	child = fork();
	if (!child) {
		alarm(CASE_SECONDS);
		run();
		_exit(0);
	}
	expect_eq(waitpid(child, &status, 0), child);
	if (WIFSIGNALED(status))
		puts(strsignal(WTERMSIG(status)));
	printf("%s %s (%ld s)\n", status ? "FAIL" : "ok", name,
	       (long)(time(NULL) - start));

	for (struct limit *limit = limits; limit->name; limit++)
		set_parameter(limit->name, limit->value);
	return !status;
}

int main(int argc, char **argv)
{
	bool passed = true;

	expect_true(argc >= 2);
	own_address = argv[1];
	setlinebuf(stdout);

	for (size_t i = 0; i < case_count; i++) {
		bool wanted = argc == 2;

		for (int arg = 2; arg < argc; arg++)
			wanted |= !strcmp(argv[arg], cases[i].name);
		if (wanted)
			passed &= run_case(cases[i].name, cases[i].run);
	}
	return !passed;
}
