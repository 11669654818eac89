// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Carries a module's parameters and settings over its unloading. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reload.h"

#define ROCE_FOLDERS CONFIGFS "/rdma_cm"
#define NVME_PORTS CONFIGFS "/nvmet/ports"
/* One for the subsystem's owner, and one for the item's */
#define REFERENCES_OF_FOLDER 2

static const struct {
	const char *module;
	const char *files;
} other_settings[] = {
	{ "rdma_cm", ROCE_FOLDERS "/*/ports/*/default_roce_{mode,tos}" },
	{ "rdma_ucm", "/proc/sys/net/rdma_ucm/*" },
	{ "rpcrdma", "/proc/sys/sunrpc/{rdma_*,svc_rdma/max_*}" },
	{ "rds_rdma", "/proc/sys/net/rds/ib/*" },
	{ "cifs", "/proc/fs/cifs/{SecurityFlags,*Enabled,rdma_*,smbd_*}" },
};

/* The names of the devices that had a folder in ROCE_FOLDERS before we looked */
static json_object *roce_folders;

static bool is(const struct module *module, const char *name)
{
	return !strcmp(module->name, name);
}

/* rdma_cm shows a device's settings only while it has a folder, but keeps them without. */
static void make_roce_folders(void)
{
	const char *device;

	for_each_path(device, "/sys/class/infiniband/*")
		mkdir(cell(ROCE_FOLDERS "/%s", basename(device)), 0755);
}

static void remove_roce_folders(bool all)
{
	const char *folder;

	for_each_path(folder, ROCE_FOLDERS "/*")
		if (all || !field(roce_folders, basename(folder)))
			rmdir(folder);
}

/* Adds the links that offer subsystems on RDMA ports. Returns the number of such ports. */
static int find_nvme_links(json_object *links)
{
	const char *port, *link;
	int ports = 0;

	for_each_path(port, NVME_PORTS "/*") {
		int before = json_object_object_length(links);

		if (strcmp(file_text(cell("%s/addr_trtype", port)), "rdma"))
			continue;
		for_each_path(link, cell("%s/subsystems/*", port)) {
			char *subsystem = realpath(link, NULL);

			if (subsystem)
				set_formatted(links, link, "%s", subsystem);
			free(subsystem);
		}
		ports += json_object_object_length(links) > before;
	}
	return ports;
}

void report_nvme_ports(const char *module)
{
	json_object *links = need(json_object_new_object());
	json_object_iter link;

	find_nvme_links(links);
	json_object_object_foreachC(links, link) {
		const char *port = folder_of(folder_of(link.key));
		const char *subsystem = basename(json_object_get_string(link.val));

		set_text(report(LOSS, module, "target",
				"the target %s would be taken off port %s (%s) and put back, which disconnects its hosts",
				escaped(subsystem), escaped(basename(port)),
				escaped(file_text(cell("%s/addr_traddr", port)))),
			 "target", subsystem);
	}
	json_object_put(links);
}

/* The references that release_settings() drops */
int references_of_settings(const struct module *module)
{
	json_object *links = need(json_object_new_object());
	int count = is(module, "nvmet_rdma") ? find_nvme_links(links) : 0;
	const char *folder;

	json_object_put(links);
	if (is(module, "rdma_cm"))
		for_each_path(folder, ROCE_FOLDERS "/*")
			count += REFERENCES_OF_FOLDER;
	return count;
}

static void save_files(struct module *module, const char *pattern)
{
	const char *path;

	for_each_path(path, pattern) {
		char *text = whole_text(path);

		/* That is how a text that was never set reads. */
		if (text && *text && strcmp(text, "(null)"))
			set_formatted(module->settings, path, "%s", text);
		free(text);
	}
}

static char *parameter_list(const struct module *module, bool only_fixed)
{
	json_object_iter each;
	struct stat status;
	size_t length;
	char *text;
	FILE *list = need(open_memstream(&text, &length));

	json_object_object_foreachC(module->settings, each) {
		const char *value = json_object_get_string(each.val);

		if (only_fixed && !stat(each.key, &status) && status.st_mode & 0200)
			continue;
		/* The kernel has no way to quote the first, and an install line is a shell's. */
		if (!strpbrk(value, "\"\n$`\\"))
			fprintf(list, "%s=\"%s\" ", basename(each.key), value);
	}
	fclose(list);
	return need(text);
}

void save_settings(struct module *module)
{
	const char *folder;

	module->settings = need(json_object_new_object());
	module->links = need(json_object_new_object());
	save_files(module, cell("/sys/module/%s/parameters/*", module->name));
	/* Many kernels have no function to set this, and crash. The module works it out again. */
	json_object_object_del(module->settings,
			       "/sys/module/ib_srpt/parameters/srpt_service_guid");
	module->parameters = parameter_list(module, false);
	module->fixed_parameters = parameter_list(module, true);

	if (is(module, "nvmet_rdma"))
		find_nvme_links(module->links);
	if (is(module, "rdma_cm")) {
		roce_folders = need(json_object_new_object());
		for_each_path(folder, ROCE_FOLDERS "/*")
			set_number(roce_folders, basename(folder), 1);
		make_roce_folders();
	}
	for (size_t i = 0; i < COUNT(other_settings); i++)
		if (is(module, other_settings[i].module))
			save_files(module, other_settings[i].files);
	if (is(module, "rdma_cm"))
		remove_roce_folders(false);
}

/* Removes what holds the module in configfs. If that fails, so does the unloading. */
void release_settings(const struct module *module)
{
	json_object_iter link;

	json_object_object_foreachC(module->links, link)
		unlink(link.key);
	if (is(module, "rdma_cm"))
		remove_roce_folders(true);
}

/* Returns 0 or an errno. Another build of the module may lack the file. */
static int restore_file(const char *path, const char *value)
{
	char *now = whole_text(path);
	bool same = now && !strcmp(now, value);
	int file, error;

	free(now);
	if (same || access(path, F_OK))
		return 0;
	file = open(path, O_WRONLY | O_CLOEXEC);
	error = file < 0 || write(file, value, strlen(value)) < 0 ? errno : 0;
	close(file);
	return error;
}

/* It takes two tries, since ib_srp checks each of its timeouts against the others. */
void restore_settings(const struct module *module, bool last_try)
{
	json_object_iter each;

	if (is(module, "rdma_cm"))
		make_roce_folders();
	json_object_object_foreachC(module->settings, each) {
		const char *value = json_object_get_string(each.val);
		int error = restore_file(each.key, value);

		if (error && last_try)
			report(MISSING, module->name, "setting", "cannot set %s to %s again: %s",
			       escaped(each.key), escaped(value), strerror(error));
	}
	if (is(module, "rdma_cm"))
		remove_roce_folders(false);

	json_object_object_foreachC(module->links, each) {
		const char *subsystem = json_object_get_string(each.val);
		int error = symlink(subsystem, each.key) ? errno : 0;

		if (error && error != EEXIST && last_try)
			set_text(report(MISSING, module->name, "target",
					"cannot put a target back: %s; once its port has its address, run `ln -s %s %s`",
					strerror(error), quoted(escaped(subsystem)),
					quoted(escaped(each.key))), "target", basename(subsystem));
	}
}
