// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * agent PORT
 *
 * A guest's first process, once init.sh has mounted the host's root. It takes the
 * harness's orders from the port, and answers "<job> <exit status>" as each job ends.
 * A shell would need three more programs for each job, and so a second under KASAN.
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_JOBS 1024

static struct job {
	int number;
	pid_t pid;
} jobs[MAX_JOBS];

static int port;

/* A free place has pid 0. */
static struct job *find(int number, pid_t pid)
{
	for (struct job *job = jobs; job < jobs + MAX_JOBS; job++)
		if (number ? job->number == number : job->pid == pid)
			return job;
	return NULL;
}

static void start(int number)
{
	char script[64], output[64], *arguments[] = { "/bin/sh", "-e", script, NULL };
	posix_spawn_file_actions_t files;
	struct job *job = find(0, 0);
	posix_spawnattr_t attributes;

	sprintf(script, "/run/share/job%d.sh", number);
	sprintf(output, "/run/share/job%d.out", number);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output, O_WRONLY | O_CREAT, 0644);
	posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
	if (!job || posix_spawn(&job->pid, *arguments, &files, &attributes, arguments, environ))
		errx(1, "cannot run job %d", number);
	job->number = number;
	posix_spawn_file_actions_destroy(&files);
}

static void obey(FILE *orders)
{
	int number, signal;
	char line[64];

	if (!fgets(line, sizeof(line), orders))
		errx(1, "the harness has gone");
	if (sscanf(line, "start job%d", &number) == 1) {
		start(number);
	} else if (sscanf(line, "signal job%d %d", &number, &signal) == 2) {
		if (find(number, 0))
			kill(-find(number, 0)->pid, signal);
	} else {
		int log = open("/dev/kmsg", O_WRONLY);

		if (write(log, line, strlen(line)) < 0)
			err(1, "cannot write to the kernel's log");
		close(log);
	}
}

static void report_ends(int signals)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	if (read(signals, &info, sizeof(info)) < 0)
		err(1, "cannot read a signal");
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		struct job *job = find(0, pid);

		if (!job)
			continue;
		dprintf(port, "job%d %d\n", job->number,
			WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
		*job = (struct job){};
	}
}

int main(int argc, char **argv)
{
	struct pollfd waiting[2] = { { .events = POLLIN }, { .events = POLLIN } };
	sigset_t children = {};
	FILE *orders;

	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_BLOCK, &children, NULL);
	port = open(argv[argc - 1], O_RDWR | O_CLOEXEC);
	orders = fdopen(port, "r");
	/* The kernel's threads share our root, and must not find the host's modprobe. */
	if (!orders || unshare(CLONE_FS) || chroot("/host") || chdir("/run/tmp"))
		err(1, "cannot begin");
	/* An order in a buffer would not wake poll(). */
	setbuf(orders, NULL);
	waiting[0].fd = port;
	waiting[1].fd = signalfd(-1, &children, SFD_CLOEXEC);

	dprintf(port, "boot 0\n");
	while (poll(waiting, 2, -1) > 0) {
		if (waiting[0].revents)
			obey(orders);
		if (waiting[1].revents)
			report_ends(waiting[1].fd);
	}
	err(1, "cannot wait");
}
