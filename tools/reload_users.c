// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finds what uses the modules. A count of references does not tell it all: some consumers
 * let themselves be unloaded at any time, and take their disks or interfaces with them.
 */
#include <fnmatch.h>
#include <limits.h>
#include <unistd.h>

#include "reload.h"

#define SCSI_TARGETS CONFIGFS "/target"

static void report_target(const char *module, const char *path, const char *remedy)
{
	set_text(report(OBSTACLE, module, "target", "the target %s uses it; %s", escaped(path),
			remedy), "target", path);
}

/* Even the empty folder holds the module. */
static void report_srp_targets(const char *module)
{
	const char *path, *remedy = "save it and remove it, as targetcli does";
	size_t obstacles = reported(OBSTACLE);

	for_each_path(path, SCSI_TARGETS "/srpt/*/tpgt_*")
		report_target(module, path, remedy);
	if (reported(OBSTACLE) == obstacles && !access(SCSI_TARGETS "/srpt", F_OK))
		report_target(module, SCSI_TARGETS "/srpt", "remove that folder with rmdir");
}

static void report_iser_portals(const char *module)
{
	const char *path;

	for_each_path(path, SCSI_TARGETS "/iscsi/*/tpgt_*/np/*/iser")
		if (file_number(path))
			report_target(module, folder_of(path), "turn iSER off on that portal");
}

static void report_nfs_server(const char *module)
{
	char *ports = whole_text("/proc/fs/nfsd/portlist");

	if (ports && strstr(ports, "rdma"))
		report(OBSTACLE, module, "target", "the NFS server listens on RDMA; stop it");
	free(ports);
}

static void report_smb_server(const char *module)
{
	if (strstr(file_text("/sys/class/ksmbd-control/stats"), "running"))
		report(LOSS, module, "target",
		       "the SMB server would lose its clients and its shares, until it is restarted");
}

static void report_rtrs_clients(const char *module)
{
	const char *path;

	for_each_path(path, "/sys/class/rtrs-client/*")
		report(OBSTACLE, module, "session", "the session %s uses it; close that",
		       escaped(basename(path)));
}

static void report_rtrs_servers(const char *module)
{
	const char *path;

	for_each_path(path, "/sys/class/rtrs-server/*")
		set_text(report(LOSS, module, "target", "the session %s would lose its disks",
				escaped(basename(path))), "target", path);
}

static void report_rds(const char *module)
{
	report(NOTE, module, "connections", "RDS drops its connections over RDMA");
}

static const struct consumer {
	const char *name;
	/* Reports what it serves, whether or not that holds it. */
	void (*look)(const char *module);
	/* What may hold it: a process with such a file, or a mount of such a type and options */
	const char *file;
	const char *types;
	const char *mount_options;
	/* What else may */
	const char *hint;
} consumers[] = {
	{ "ib_cm" },
	{ "rdma_cm" },
	{ "rdma_ucm", .file = "*/infiniband/rdma_cm*" },
	{ "ib_ucm", .file = "*/infiniband/ucm*" },
	{ "ib_ipoib", report_interfaces },
	{ "nvme_rdma", report_nvme_controllers },
	{ "nvmet_rdma", report_nvme_ports },
	{ "ib_srp", report_scsi_hosts },
	{ "ib_srpt", report_srp_targets },
	{ "ib_iser", report_scsi_hosts },
	{ "ib_isert", report_iser_portals, .hint = "an initiator that is logged in" },
	{ "rpcrdma", report_nfs_server, .types = "nfs*", .mount_options = "*proto=rdma*",
	  .hint = "an NFS mount or server in another namespace" },
	{ "9pnet_rdma", .types = "9p", .mount_options = "*trans=rdma*" },
	{ "cifs", .types = "@(cifs|smb3)", .hint = "an SMB mount in another namespace" },
	{ "ksmbd", report_smb_server, .hint = "an SMB client" },
	{ "ko2iblnd", .types = "lustre*", .hint = "an o2ib network of LNet's" },
	{ "rds_rdma", report_rds, .hint = "a bound RDS socket" },
	{ "rtrs_core" },
	{ "rtrs_client", report_rtrs_clients },
	{ "rtrs_server", report_rtrs_servers },
	{ "rnbd_client", report_rnbd_disks },
	{ "rnbd_server" },
};

/* By the links' text: to follow one could hang on a dead server. */
static bool has_open(const char *process, const char *pattern)
{
	char target[PATH_MAX];
	bool found = false;
	const char *link;

	for_each_path(link, cell("%s/fd/*", process)) {
		ssize_t length = found ? 0 : readlink(link, target, sizeof(target) - 1);

		target[length > 0 ? length : 0] = '\0';
		found |= !fnmatch(pattern, target, 0);
	}
	return found;
}

static void report_processes(const char *module, const char *pattern)
{
	const char *process;

	for_each_path(process, "/proc/[1-9]*") {
		const char *name;
		json_object *row;

		if (!has_open(process, pattern))
			continue;
		name = file_text(cell("%s/comm", process));
		row = report(OBSTACLE, module, "process", "the process %s(%s) uses it; stop that",
			     escaped(name), basename(process));
		set_number(row, "pid", strtoul(basename(process), NULL, 10));
		set_text(row, "process", name);
	}
}

/* Those that would remain when its turn comes */
static int other_references(const struct module *module)
{
	int count = kmod_module_get_refcnt(module->picked) - references_of_settings(module);
	const char *holder;

	for_each_path(holder, cell("/sys/module/%s/holders/*", module->name))
		count--;
	return count;
}

static void check_references(const struct module *module, const struct consumer *consumer,
			     size_t obstacles)
{
	if (other_references(module) <= 0)
		return;
	if (consumer->file)
		report_processes(module->name, consumer->file);
	if (consumer->types)
		report_mounts(module->name, consumer->types, consumer->mount_options ?: "*");
	if (reported(OBSTACLE) > obstacles)
		return;
	for (int i = 0; i < LET_GO_POLLS; i++) {
		usleep(LET_GO_POLL_US);
		if (other_references(module) <= 0)
			return;
	}
	report(OBSTACLE, module->name, "in_use", "it is in use, perhaps by %s",
	       consumer->hint ?: "something in another namespace");
}

/* As one with no exit function is */
static bool is_permanent(const char *name)
{
	char *list = whole_text("/proc/modules"), *rest = list, *line;
	bool permanent = false;

	while ((line = strsep(&rest, "\n")))
		permanent |= !fnmatch(cell("%s *\\[permanent]*", name), line, 0);
	free(list);
	return permanent;
}

static void report_unknown(const char *module)
{
	report(LOSS, module, "unknown_module", "ibcm cannot tell what would be lost with it");
}

static const struct consumer *find_consumer(const char *name)
{
	static const struct consumer unknown = {
		.look = report_unknown, .hint = "a mount, a device or a process of its own",
	};

	for (size_t i = 0; i < COUNT(consumers); i++)
		if (!strcmp(consumers[i].name, name))
			return &consumers[i];
	return &unknown;
}

void check_users(struct plan *plan)
{
	for_each_module(module, plan) {
		const struct consumer *consumer = find_consumer(module->name);
		size_t obstacles = reported(OBSTACLE);

		if (is_permanent(module->name))
			report(OBSTACLE, module->name, "permanent",
			       "it can never be unloaded, so this takes a reboot");
		if (consumer->look)
			consumer->look(module->name);
		check_references(module, consumer, obstacles);
	}
}
