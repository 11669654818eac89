// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding an adapter's ucm node, or the reason why there is none. */

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

#define CLASS_FOLDER	"/class/infiniband_cm"
#define CM_MODULE	"/sys/module/ib_cm"
#define OLDEST_ABI	4
#define NEWEST_ABI	IB_USER_CM_ABI_VERSION

static bool read_line(const char *path, char *line, int size)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return false;
	if (!fgets(line, size, file))
		line[0] = '\0';
	line[strcspn(line, "\r\n")] = '\0';
	fclose(file);
	return true;
}

/* If there is no version to read, the search for a node will say why. */
static bool abi_is_supported(void)
{
	const char *sysfs = secure_getenv("SYSFS_PATH");
	char path[PATH_MAX], line[32], *end;
	long version;

	snprintf(path, sizeof(path), "%s" CLASS_FOLDER "/abi_version",
		 sysfs ? sysfs : "/sys");
	if (!read_line(path, line, sizeof(line)))
		return true;

	version = strtol(line, &end, 10);
	return !*end && version >= OLDEST_ABI && version <= NEWEST_ABI;
}

static bool node_serves(const char *node, const char *adapter)
{
	char path[PATH_MAX], name[IBV_SYSFS_NAME_MAX + 1];

	snprintf(path, sizeof(path), "/sys" CLASS_FOLDER "/%s/ibdev", node);
	return read_line(path, name, sizeof(name)) && !strcmp(name, adapter);
}

/* No errno could say this, and a user who then tries to load ib_ucm is no wiser. */
static int fail_without_module(void)
{
	static atomic_flag told = ATOMIC_FLAG_INIT;

	if (!access(CM_MODULE, F_OK) && access(CM_MODULE "/parameters/check_source", F_OK) &&
	    !atomic_flag_test_and_set(&told))
		fprintf(stderr,
			"libibcm: the stock ib_cm is loaded, and ib_ucm needs the one that replaces it. Reboot, or run: ibcm reload\n");
	return ibcm_fail(EOPNOTSUPP);
}

int ibcm_open_node(const char *adapter)
{
	char path[PATH_MAX] = "";
	struct dirent *entry;
	DIR *class;

	if (!abi_is_supported())
		return ibcm_fail(EPROTONOSUPPORT);
	class = opendir("/sys" CLASS_FOLDER);
	if (!class)
		return errno == ENOENT ? fail_without_module() : -1;

	while (!path[0] && (entry = readdir(class)))
		if (node_serves(entry->d_name, adapter))
			snprintf(path, sizeof(path), "/dev/infiniband/%s",
				 entry->d_name);
	closedir(class);

	return path[0] ? open(path, O_RDWR | O_CLOEXEC) : ibcm_fail(ENODEV);
}
