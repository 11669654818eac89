// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The debug kernel has no user namespaces. */

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "users.h"

TEST(a_user_namespace_gives_its_maker_no_more_ids)
{
	int nodes = open("/dev/infiniband", O_PATH), status;
	char map[64];
	struct id id;
	pid_t child;

	set_parameter("max_user_ids", "1");
	child = fork();
	if (!child) {
		/* The guest runs in a chroot, where no user namespace can be made. */
		must(setns(open("/proc/self/ns/mnt", O_RDONLY), CLONE_NEWNS));
		must(setuid(ALICE));
		create_id(openat(nodes, "ucm0", O_RDWR), 0);
		must(unshare(CLONE_NEWUSER));
		raise(SIGSTOP);
		must(setuid(5));
		_exit(try_create_id(openat(nodes, "ucm0", O_RDWR), 0, &id));
	}
	waitpid(child, &status, WUNTRACED);
	/* As newuidmap would */
	snprintf(map, sizeof(map), "/proc/%d/uid_map", child);
	write_file(map, "0 100000 10\n");
	kill(child, SIGCONT);
	waitpid(child, &status, 0);
	expect_eq(WEXITSTATUS(status), EDQUOT);
}
