// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Plays the histories on its standard input, each ended by an empty line, and
 * prints what happens. Documentation/comparison.rst lists the steps.
 *
 * The guest skips idle time, so a wait for the machine outside would make the
 * clock leap. Input and output must therefore be files in memory.
 */
#include <poll.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "player.h"

#define MAX_STEPS 1024
#define VERB(name) { #name, step_##name }

static const struct {
	const char *name;
	void (*play)(struct step *step);
} verbs[] = {
	VERB(listen), VERB(unlisten), VERB(connect), VERB(disconnect), VERB(destroy),
	VERB(kill), VERB(restart), VERB(lose), VERB(delay), VERB(address), VERB(route),
	VERB(unroute), VERB(flush), VERB(mac), VERB(link), VERB(blip), VERB(look),
	VERB(notify),
};

static struct timer {
	struct timer *next;
	long long time;
	void (*action)(void *subject);
	void *subject;
} *timers;

static struct step steps[MAX_STEPS];
static int steps_left;
static long long origin;

long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec / 1000 - origin;
}

/* Actions for one time run in the order in which they were asked for. */
void at(long long time, void (*action)(void *), void *subject)
{
	struct timer **place = &timers, *timer = malloc(sizeof(*timer));

	if (!timer)
		err(1, "malloc");
	while (*place && (*place)->time <= time)
		place = &(*place)->next;
	*timer = (struct timer){ *place, time, action, subject };
	*place = timer;
}

static struct timer next_timer(void)
{
	struct timer first = *timers;

	free(timers);
	timers = first.next;
	return first;
}

void record(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	flockfile(stdout);
	printf("%lld ", now() / MS);
	vprintf(format, arguments);
	putchar('\n');
	funlockfile(stdout);
	va_end(arguments);
}

static const char *value_of(const struct step *step, const char *key)
{
	size_t length = strlen(key);

	for (const char *word = step->arguments; (word = strchr(word, ' ')); word++)
		if (!strncmp(word + 1, key, length) && word[length + 1] == '=')
			return word + length + 2;
	errx(2, "%s%s: %s is missing", step->verb, step->arguments, key);
}

bool is(const struct step *step, const char *key, const char *value)
{
	const char *found = value_of(step, key);

	return strcspn(found, " ") == strlen(value) && !strncmp(found, value, strlen(value));
}

int number(const struct step *step, const char *key)
{
	return atoi(value_of(step, key));
}

struct host *host_of(const struct step *step, const char *key)
{
	unsigned int index = *value_of(step, key) - 'a';

	if (index >= HOSTS)
		errx(2, "%s%s: no such host", step->verb, step->arguments);
	return &hosts[index];
}

enum family family_of(const struct step *step)
{
	return is(step, "ip", "6") ? IPV6 : IPV4;
}

static void play_step(void *subject)
{
	struct step *step = subject;

	steps_left--;
	record("step %d", step->index);
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (!strcmp(verbs[i].name, step->verb))
			return verbs[i].play(step);
	errx(2, "there is no step %s", step->verb);
}

/* Also boots the hosts that it names. */
static bool read_history(void)
{
	char line[256];
	long long ms;

	while (fgets(line, sizeof(line), stdin) && *line != '\n') {
		struct step *step = &steps[steps_left];

		if (steps_left == MAX_STEPS)
			errx(2, "a history has at most %d steps", MAX_STEPS);
		*step = (struct step){ .index = steps_left++ };
		if (sscanf(line, "%lld %15s%199[^\n]", &ms, step->verb, step->arguments) < 2)
			errx(2, "not a step: %s", line);
		if (strstr(step->arguments, " host="))
			host_boot(host_of(step, "host"));
		if (strstr(step->arguments, " to="))
			host_boot(host_of(step, "to"));
		at(ms * MS, play_step, step);
	}
	return steps_left;
}

static void play_history(void)
{
	while (steps_left) {
		struct pollfd files[1 + MAX_LISTENERS];
		long long wait = timers->time - now();

		if (wait > 0) {
			struct timespec timeout = { wait / (1000 * MS), wait % (1000 * MS) * 1000 };

			if (ppoll(files, ends_files(files), &timeout, NULL) > 0)
				ends_take_events(files);
		} else {
			struct timer timer = next_timer();

			timer.action(timer.subject);
		}
	}
	while (timers)
		next_timer();
}

int main(void)
{
	/* Steps with the same time then run before the kernel's workers do. */
	struct sched_param priority = { .sched_priority = 1 };

	if (mlockall(MCL_CURRENT) || sched_setscheduler(0, SCHED_FIFO, &priority))
		err(1, "cannot run in real time");
	hosts_start();
	wire_start();
	ends_start();
	while (read_history()) {
		origin += now();
		wire_reset();
		puts("begin");
		play_history();
		puts("end");
		ends_reset();
		hosts_reset();
	}
	return 0;
}
