// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Names the disks and mounts that depend on a module. */
#include <fnmatch.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "reload.h"

#define MOUNTS "/proc/self/mounts"

static FILE *open_mounts(void)
{
	FILE *mounts = setmntent(MOUNTS, "r");

	if (!mounts)
		err(STATUS_FAILED, "cannot read " MOUNTS);
	return mounts;
}

static void report_mount(const char *module, const struct mntent *mount)
{
	set_text(report(OBSTACLE, module, "mount", "%s is mounted on %s; unmount it",
			escaped(mount->mnt_fsname), escaped(mount->mnt_dir)),
		 "mount", mount->mnt_dir);
}

/* @types and @mount_options are patterns. */
void report_mounts(const char *module, const char *types, const char *mount_options)
{
	FILE *mounts = open_mounts();
	struct mntent *mount;

	while ((mount = getmntent(mounts)))
		if (!fnmatch(types, mount->mnt_type, FNM_EXTMATCH) &&
		    !fnmatch(mount_options, mount->mnt_opts, 0))
			report_mount(module, mount);
	endmntent(mounts);
}

static bool is_on_disk(const struct mntent *mount, const char *disk)
{
	struct stat source;

	return !strncmp(mount->mnt_fsname, "/dev/", strlen("/dev/")) &&
	       !stat(mount->mnt_fsname, &source) && S_ISBLK(source.st_mode) &&
	       !strcmp(cell("%u:%u", major(source.st_rdev), minor(source.st_rdev)),
		       file_text(cell("/sys/class/block/%s/dev", disk)));
}

/* Also those of its partitions, and of what is built on it. Many paths may lead to one disk. */
static void report_mounts_of(const char *module, const char *name)
{
	static json_object *seen;
	struct mntent *mount;
	const char *above;
	FILE *mounts;
	char *disk;

	seen = seen ?: need(json_object_new_object());
	if (field(seen, name))
		return;
	set_number(seen, name, 1);
	disk = need(strdup(name));
	mounts = open_mounts();
	while ((mount = getmntent(mounts)))
		if (is_on_disk(mount, disk))
			report_mount(module, mount);
	endmntent(mounts);
	for_each_path(above, cell("/sys/class/block/%s/{%s*,holders/*}", disk, disk))
		report_mounts_of(module, basename(above));
	free(disk);
}

/* With multipath, the path nvme0c1n2 leads to the disk nvme0n2. */
static const char *nvme_disk(const char *name)
{
	const char *path = strchr(name, 'c');

	return path ? cell("%.*s%s", (int)(path - name), name, strrchr(name, 'n')) : name;
}

/* Unloading deletes them, and with multipath not even a mount prevents that. */
void report_nvme_controllers(const char *module)
{
	const char *folder, *disk;

	for_each_path(folder, "/sys/class/nvme/*") {
		const char *name = basename(folder);

		if (strcmp(file_text(cell("%s/transport", folder)), "rdma"))
			continue;
		set_text(report(OBSTACLE, module, "controller",
				"the controller %s (%s) uses it; try `nvme disconnect -d %s`", name,
				escaped(file_text(cell("%s/subsysnqn", folder))), name),
			 "controller", name);
		for_each_path(disk, cell("%s/nvme*n*", folder))
			report_mounts_of(module, nvme_disk(basename(disk)));
	}
}

/* Only an open disk holds ib_srp or ib_iser. */
void report_scsi_hosts(const char *module)
{
	const char *driver = strcmp(module, "ib_iser") ? module : "iscsi_iser";
	const char *folder, *disk;

	for_each_path(folder, "/sys/class/scsi_host/*") {
		if (strcmp(file_text(cell("%s/proc_name", folder)), driver))
			continue;
		set_text(report(OBSTACLE, module, "controller",
				"the SCSI host %s uses it; log out of its target",
				basename(folder)),
			 "controller", basename(folder));
		for_each_path(disk, cell("%s/device/{,session*/}target*/*/block/*", folder))
			report_mounts_of(module, basename(disk));
	}
}

void report_rnbd_disks(const char *module)
{
	const char *disk;

	for_each_path(disk, "/sys/block/rnbd*") {
		report(OBSTACLE, module, "disk", "the disk %s uses it; unmap that", basename(disk));
		report_mounts_of(module, basename(disk));
	}
}
