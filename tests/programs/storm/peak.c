// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * peak COMMAND...
 *
 * Runs the command, and says by how much the kernel's memory had grown at most.
 */
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "storm.h"

#define SAMPLE_US 20000

static long long kernel_bytes(int meminfo)
{
	char text[4096] = "";

	MUST(pread(meminfo, text, sizeof(text) - 1, 0) < 0);
	return 1024 * (atoll(strchr(strstr(text, "SUnreclaim"), ' ')) +
		       atoll(strchr(strstr(text, "VmallocUsed"), ' ')));
}

int main(int argc, char **argv)
{
	int meminfo = open("/proc/meminfo", O_RDONLY), status;
	long long before = kernel_bytes(meminfo), most = before;
	pid_t child;

	if (argc < 2 || posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environ))
		errx(2, "usage: peak COMMAND...");
	while (!waitpid(child, &status, WNOHANG)) {
		long long bytes = kernel_bytes(meminfo);

		if (bytes > most)
			most = bytes;
		usleep(SAMPLE_US);
	}
	printf("peak_bytes %lld\n", most - before);
	return !!status;
}
