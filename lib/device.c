// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding an adapter's ucm node, and writing commands to it. */

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

#define CLASS_FOLDER	"/class/infiniband_cm"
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

static int open_node(const char *adapter)
{
	DIR *class = opendir("/sys" CLASS_FOLDER);
	char path[PATH_MAX] = "";
	struct dirent *entry;

	if (!class)
		return ibcm_fail(errno == ENOENT ? EOPNOTSUPP : errno);

	while (!path[0] && (entry = readdir(class)))
		if (node_serves(entry->d_name, adapter))
			snprintf(path, sizeof(path), "/dev/infiniband/%s",
				 entry->d_name);
	closedir(class);

	return path[0] ? open(path, O_RDWR | O_CLOEXEC) : ibcm_fail(ENODEV);
}

/* The adapter's name is all that the library takes from the context. */
struct ib_cm_device *ib_cm_open_device(struct ibv_context *device_context)
{
	struct ib_cm_device *device;

	if (!device_context) {
		errno = EINVAL;
		return NULL;
	}
	if (!abi_is_supported()) {
		errno = EPROTONOSUPPORT;
		return NULL;
	}

	device = malloc(sizeof(*device));
	if (!device)
		return NULL;

	device->device_context = device_context;
	device->fd = open_node(device_context->device->name);
	if (device->fd < 0) {
		free(device);
		return NULL;
	}
	return device;
}

void ib_cm_close_device(struct ib_cm_device *device)
{
	close(device->fd);
	free(device);
}

int ibcm_write(struct ib_cm_device *device, uint32_t command, const void *body,
	       size_t body_size, size_t response_size)
{
	struct {
		struct ib_ucm_cmd_hdr header;
		struct ib_ucm_listen_match largest_body;
	} message;
	ssize_t size = sizeof(message.header) + body_size;
	ssize_t written;

	message.header.cmd = command;
	message.header.in = body_size;
	message.header.out = response_size;
	memcpy(&message.largest_body, body, body_size);

	written = write(device->fd, &message, size);
	if (written == size)
		return 0;
	return written < 0 ? -1 : ibcm_fail(ENODATA);
}

int ib_cm_query_extensions(struct ib_cm_device *device, uint64_t *extensions)
{
	struct ib_ucm_query_extensions_resp resp = {};
	struct ib_ucm_query_extensions cmd = {
		.response = ibcm_address(&resp),
	};

	/* A kernel from before the extensions does not know the command. */
	if (IBCM_COMMAND(device, QUERY_EXTENSIONS, &cmd, sizeof(resp)) &&
	    errno != EINVAL)
		return -1;

	*extensions = resp.extensions;
	return 0;
}
