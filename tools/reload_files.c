// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds out beforehand whether the files that modprobe would pick can be loaded. */
#include <errno.h>
#include <unistd.h>

#include "reload.h"

/* By symbol: its version, or 0 if it has none */
static struct json_object *exported, *imported;
/* The modules whose exports have been read */
static struct json_object *seen;

static const char *path_of(struct kmod_module *file)
{
	return escaped(kmod_module_get_path(file));
}

static bool check_file(struct kmod_module *file)
{
	const char *name = kmod_module_get_name(file), *path = kmod_module_get_path(file);

	if (!path)
		report(OBSTACLE, name, "no_file", "modprobe knows no file to load it from");
	else if (access(path, R_OK))
		report(OBSTACLE, name, "no_file", "%s: %m; run depmod", escaped(path));
	else if (strcmp(file_info(file, "name"), name))
		report(OBSTACLE, name, "bad_file", "%s is damaged, or is not that module",
		       escaped(path));
	else
		return true;
	return false;
}

static void read_exports(struct kmod_module *file)
{
	struct kmod_list *list = NULL, *each;

	set_number(seen, kmod_module_get_name(file), 1);
	kmod_module_get_symbols(file, &list);
	kmod_list_foreach(each, list)
		set_number(exported, kmod_module_symbol_get_symbol(each),
			   (uint32_t)kmod_module_symbol_get_crc(each));
	kmod_module_symbols_free_list(list);
}

/* No file lists the kernel's own exports, but a module that runs has their right versions. */
static void read_imports(struct kmod_module *file)
{
	struct kmod_list *list = NULL, *each;

	kmod_module_get_versions(file, &list);
	kmod_list_foreach(each, list)
		set_number(imported, kmod_module_version_get_symbol(each),
			   (uint32_t)kmod_module_version_get_crc(each));
	kmod_module_versions_free_list(list);
}

/* One that is not unloaded, such as ib_core */
static void read_dependency(struct kmod_module *file)
{
	const char *name = kmod_module_get_name(file);

	if (field(seen, name))
		return;
	read_exports(file);
	if (!check_file(file) || !loaded_identity(name))
		return;
	if (is_loaded_from(file))
		read_imports(file);
	else
		report(OBSTACLE, name, "other_build",
		       "%s is not the build that is loaded, so this takes a reboot", path_of(file));
}

static void read_dependencies(struct kmod_module *file)
{
	struct kmod_list *list = kmod_module_get_dependencies(file), *each;

	kmod_list_foreach(each, list)
		read_dependency(kmod_module_get_module(each));
	kmod_module_unref_list(list);
}

/* The kernel itself exports no such name. */
static bool is_of_rdma(const char *symbol)
{
	return !strncmp(symbol, "ib_", strlen("ib_")) || !strncmp(symbol, "ibcm_", strlen("ibcm_"));
}

static bool check_symbol(struct kmod_module *file, struct kmod_list *needed)
{
	const char *symbol = kmod_module_dependency_symbol_get_symbol(needed);
	uint32_t version = kmod_module_dependency_symbol_get_crc(needed);
	uint32_t offered = number_of(field(exported, symbol) ? exported : imported, symbol);
	const char *name = kmod_module_get_name(file);
	json_object *row;

	if (!field(exported, symbol) && is_of_rdma(symbol) &&
	    kmod_module_dependency_symbol_get_bind(needed) != KMOD_SYMBOL_WEAK)
		row = report(OBSTACLE, name, "no_symbol", "%s needs %s, which nothing would export",
			     path_of(file), escaped(symbol));
	else if (version && offered && version != offered)
		row = report(OBSTACLE, name, "symbol_version",
			     "%s needs version 0x%08x of %s, and would find 0x%08x", path_of(file),
			     version, escaped(symbol), offered);
	else
		return true;
	set_text(row, "symbol", symbol);
	return false;
}

/* The first that does not fit is enough. */
static void check_symbols(struct kmod_module *file)
{
	struct kmod_list *list = NULL, *each;

	kmod_module_get_dependency_symbols(file, &list);
	kmod_list_foreach(each, list)
		if (!check_symbol(file, each))
			break;
	kmod_module_dependency_symbols_free_list(list);
}

void check_files(struct plan *plan)
{
	size_t obstacles = reported(OBSTACLE);

	exported = need(json_object_new_object());
	imported = need(json_object_new_object());
	seen = need(json_object_new_object());
	for_each_module(module, plan)
		if (!module->stays_out && check_file(module->picked))
			read_exports(module->picked);
	/* A missing file would bring a complaint from each of its users. */
	if (reported(OBSTACLE) > obstacles)
		return;
	for_each_module(module, plan)
		if (!module->stays_out)
			read_dependencies(module->picked);
	for_each_module(module, plan)
		if (!module->stays_out)
			check_symbols(module->picked);
}

/*
 * The kernel judges a file's signature, and whether it was built for this kernel, before it
 * sees that the name is taken. An older one is tainted by then, so a dry run does not ask.
 */
void offer_files(struct plan *plan)
{
	for_each_module(module, plan) {
		int error;

		if (module->stays_out || !module->identity)
			continue;
		error = -kmod_module_insert_module(module->picked, 0, NULL);
		if (error && error != EEXIST)
			report(OBSTACLE, module->name, "kernel_refuses",
			       "the kernel refuses %s: %s; see dmesg", path_of(module->picked),
			       strerror(error));
	}
}
