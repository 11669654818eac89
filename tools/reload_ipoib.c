// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds the IPoIB interfaces that have settings to lose, in every network namespace. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netpacket/packet.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reload.h"

#define IPOIB_HEADER_SIZE 4

static bool is_ipoib(const struct ifaddrs *entry)
{
	const struct sockaddr_ll *link = (const void *)entry->ifa_addr;

	return link && link->sll_family == AF_PACKET && link->sll_hatype == ARPHRD_INFINIBAND;
}

static void list_addresses(FILE *list, const char *name, const struct ifaddrs *all)
{
	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		const struct sockaddr_in6 *in6 = (const void *)entry->ifa_addr;
		const struct sockaddr_in *in = (const void *)entry->ifa_addr;

		/* An address may have a label, such as ib0:1. */
		if (!in || strcspn(entry->ifa_name, ":") != strlen(name) ||
		    strncmp(entry->ifa_name, name, strlen(name)))
			continue;
		if (in->sin_family == AF_INET)
			fprintf(list, ", %s", inet_ntoa(in->sin_addr));
		if (in->sin_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&in6->sin6_addr))
			fprintf(list, ", %s", gid_text(&in6->sin6_addr));
	}
}

static const char *attribute(const char *interface, const char *name)
{
	return cell("/sys/class/net/%s/%s", interface, name);
}

/* sysfs shows only our own namespace. */
static void list_attributes(FILE *list, const char *name)
{
	unsigned int mtu = file_number(attribute(name, "mtu")), packet = mtu + IPOIB_HEADER_SIZE;

	if (!strcmp(file_text(attribute(name, "mode")), "connected"))
		fputs(", connected mode", list);
	/* A new interface has all of its port's MTU, which is a power of two. */
	if (packet & (packet - 1))
		fprintf(list, ", MTU %u", mtu);
	if (!access(attribute(name, "parent"), F_OK))
		fprintf(list, ", child with P_Key %s", file_text(attribute(name, "pkey")));
	if (!access(attribute(name, "master"), F_OK))
		fputs(", part of a bond", list);
}

/* @space is the path of the namespace that we are in, or NULL for our own. */
static void report_namespace(const char *module, const char *space)
{
	struct ifaddrs *all;

	if (getifaddrs(&all))
		err(STATUS_FAILED, "cannot list the network interfaces");
	for (struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		const char *name = entry->ifa_name;
		size_t length;
		FILE *list;
		char *text;

		if (!is_ipoib(entry))
			continue;
		list = need(open_memstream(&text, &length));
		if (entry->ifa_flags & IFF_UP)
			fputs(", up", list);
		list_addresses(list, name, all);
		if (space)
			fprintf(list, ", in the namespace %s", escaped(space));
		else
			list_attributes(list, name);
		fclose(list);
		if (length)
			set_text(report(LOSS, module, "interface",
					"the interface %s would lose its routes and settings: %s",
					escaped(name), text + strlen(", ")), "interface", name);
		free(text);
	}
	freeifaddrs(all);
}

static bool is_new_namespace(json_object *seen, int space)
{
	struct stat status;
	const char *key;

	if (fstat(space, &status))
		return false;
	key = cell("%llu", (unsigned long long)status.st_ino);
	if (field(seen, key))
		return false;
	set_number(seen, key, 1);
	return true;
}

void report_interfaces(const char *module)
{
	int own = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	json_object *seen = need(json_object_new_object());
	const char *path;

	report_namespace(module, NULL);
	is_new_namespace(seen, own);
	for_each_path(path, "{/run/netns/*,/proc/[1-9]*/ns/net}") {
		int space = open(path, O_RDONLY | O_CLOEXEC);

		if (is_new_namespace(seen, space) && !setns(space, CLONE_NEWNET)) {
			report_namespace(module, path);
			if (setns(own, CLONE_NEWNET))
				err(STATUS_FAILED, "cannot return to the network namespace");
		}
		close(space);
	}
	json_object_put(seen);
	close(own);
}
