// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds the RDMA device that "dev" names, in sysfs. */
#include <glob.h>
#include <net/if.h>
#include <unistd.h>

#include "ibcm.h"

#define DEVICES "/sys/class/infiniband"

/* A file's first line, as a cell; empty if it cannot be read */
const char *file_text(const char *path)
{
	FILE *file = fopen(path, "r");
	char line[128] = "";

	if (file) {
		if (!fgets(line, sizeof(line), file))
			*line = '\0';
		fclose(file);
	}
	return cell("%.*s", (int)strcspn(line, "\n"), line);
}

uint64_t file_number(const char *path)
{
	return strtoull(file_text(path), NULL, 0);
}

bool is_device(const char *name)
{
	return *name && !access(cell(DEVICES "/%s/ports", name), F_OK);
}

/* Only a warning: failures outlive their device, and one may yet come. */
void warn_of_missing_device(const char *name)
{
	if (!is_device(name))
		warnx("there is now no device \"%s\"", escaped(name));
}

/* Takes the device and port from a path under DEVICES. */
static void choose_port(const char *path)
{
	const char *name = path + strlen(DEVICES "/");
	size_t length = strcspn(name, "/");

	options.device = need(strndup(name, length));
	options.port = strtoul(name + length + strlen("/ports/"), NULL, 10);
}

/* On RoCE an interface has entries in its port's GID table. */
static bool find_roce_interface(const char *interface)
{
	bool found = false;
	glob_t entries;

	glob(DEVICES "/*/ports/*/gid_attrs/ndevs/*", 0, NULL, &entries);
	for (size_t i = 0; i < entries.gl_pathc && !found; i++) {
		found = !strcmp(file_text(entries.gl_pathv[i]), interface);
		if (found)
			choose_port(entries.gl_pathv[i]);
	}
	globfree(&entries);
	return found;
}

/* An IPoIB interface has its port's GUID at the end of its address. */
static bool find_ipoib_interface(const char *interface)
{
	const char *address = file_text(cell("/sys/class/net/%s/address", interface));
	uint8_t guid[8];
	bool found = false;
	glob_t gids;

	if (strlen(address) != strlen("xx:") * 20 - 1)
		return false;
	for (size_t i = 0; i < sizeof(guid); i++)
		guid[i] = strtoul(address + strlen("xx:") * (12 + i), NULL, 16);
	options.partition = file_number(cell("/sys/class/net/%s/pkey", interface));

	glob(DEVICES "/*/ports/*/gids/0", 0, NULL, &gids);
	for (size_t i = 0; i < gids.gl_pathc && !found; i++) {
		struct in6_addr gid;

		found = parse_gid(file_text(gids.gl_pathv[i]), &gid) &&
			!memcmp(&gid.s6_addr[8], guid, sizeof(guid));
		if (found)
			choose_port(gids.gl_pathv[i]);
	}
	globfree(&gids);
	return found;
}

/* Returns what is wrong with options.device and options.port, or NULL. */
const char *find_device(void)
{
	const char *name = options.device;

	if (is_device(name))
		return options.port &&
		       access(cell(DEVICES "/%s/ports/%u", name, options.port), F_OK) ?
		       cell("%s has no port %u", escaped(name), options.port) : NULL;
	if (!if_nametoindex(name))
		return cell("there is now no device or interface \"%s\"", escaped(name));
	if (options.port)
		errx(STATUS_USAGE, "%s is an interface, and has no ports", escaped(name));
	if (!find_roce_interface(name) && !find_ipoib_interface(name))
		return cell("the interface %s has no RDMA device, or is down", escaped(name));
	options.interface = name;
	return NULL;
}
