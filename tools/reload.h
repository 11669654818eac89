/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* ibcm reload: it looks at the modules, their files and their users, and only then switches. */
#ifndef RELOAD_H
#define RELOAD_H

#include <glob.h>

#include <libkmod.h>

#include "ibcm.h"

#define CONFIGFS "/sys/kernel/config"

/* For what is about to let go of a module, as a closed file does */
#define LET_GO_POLLS 30
#define LET_GO_POLL_US 100000

/* The CM, or a module above it */
struct module {
	const char *name;
	/* What modprobe would load. It has no path if there is no such file. */
	struct kmod_module *picked;
	/* The file that it was loaded from, or NULL if that is not to be found */
	struct kmod_module *old;
	/* Of the build that was loaded, or NULL if none was */
	const char *identity;
	/* It cannot run on the new CM. */
	bool stays_out;
	bool was_unloaded;
	/* For loading it: all its parameters, and those that cannot be set afterwards */
	char *parameters;
	char *fixed_parameters;
	/* By path: the texts of its settings, and the targets of its links in configfs */
	json_object *settings;
	json_object *links;
};

struct plan {
	/* In the order of unloading, so the CM is the last */
	struct module *modules;
	size_t count;
	struct module *cm;
	/* The stock CM's file, in case neither the new CM nor the old one loads; or NULL */
	struct kmod_module *spare;
	bool from_ours;
	bool to_ours;
};

#define for_each_module(module, plan) \
	for (struct module *module = (plan)->modules; module <= (plan)->cm; module++)

/* reload_report.c */
enum finding {
	/* Beforehand: what stops a reload, what needs --force, and what is only to be known */
	OBSTACLE, LOSS, NOTE,
	/* Afterwards: the step that failed, and what is not as it was */
	FAILURE, MISSING,
};

json_object *report(enum finding kind, const char *module, const char *cause,
		    const char *format, ...) __attribute__((format(printf, 4, 5)));
size_t reported(enum finding kind);
json_object *findings(void);
void print_findings(void);

/* reload_paths.c */
/* The loop frees its list at the end, so do not leave it early. */
#define for_each_path(path, pattern)							\
	for (struct paths paths_of_##path = find_paths(pattern);			\
	     ((path) = next_path(&paths_of_##path));)

struct paths {
	glob_t found;
	size_t next;
};

struct paths find_paths(const char *pattern);
const char *next_path(struct paths *paths);
const char *folder_of(const char *path);
char *whole_text(const char *path);

/* reload_modules.c */
const char *file_info(struct kmod_module *file, const char *key);
const char *file_identity(struct kmod_module *file);
const char *loaded_identity(const char *name);
bool is_loaded_from(struct kmod_module *file);
bool is_our_cm(struct kmod_module *file);
void find_modules(struct plan *plan);
void find_old_files(struct plan *plan);

/* reload_files.c */
void check_files(struct plan *plan);
void offer_files(struct plan *plan);

/* reload_users.c */
void check_users(struct plan *plan);

/* reload_disks.c */
void report_mounts(const char *module, const char *types, const char *mount_options);
void report_nvme_controllers(const char *module);
void report_scsi_hosts(const char *module);
void report_rnbd_disks(const char *module);

/* reload_ipoib.c */
void report_interfaces(const char *module);

/* reload_settings.c */
void report_nvme_ports(const char *module);
int references_of_settings(const struct module *module);
void save_settings(struct module *module);
void release_settings(const struct module *module);
void restore_settings(const struct module *module, bool last_try);

/* reload_switch.c */
void switch_modules(struct plan *plan);

#endif /* RELOAD_H */
