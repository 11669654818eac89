// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds the modules that a reload concerns, and their files. */
#include <fnmatch.h>
#include <fts.h>
#include <unistd.h>

#include "reload.h"

/* An export that only our CM has */
#define OUR_SYMBOL "ib_cm_listen_match"
/* Where DKMS may have put the kernel's module, to make way for ours */
#define DKMS_ORIGINALS "/var/lib/dkms/ib-cm/original_module"

static struct kmod_ctx *kmod;

/* A context knows one file for each name. */
static struct kmod_ctx *new_context(void)
{
	struct kmod_ctx *context = kmod_new(NULL, NULL);

	if (!context)
		errx(STATUS_FAILED, "cannot read modprobe's configuration");
	kmod_set_log_priority(context, 0);
	return context;
}

/* A field as modinfo has it, as a cell; empty if the file lacks it or cannot be read */
const char *file_info(struct kmod_module *file, const char *key)
{
	struct kmod_list *list = NULL, *each;
	const char *value = "";

	kmod_module_get_info(file, &list);
	kmod_list_foreach(each, list)
		if (!*value && !strcmp(kmod_module_info_get_key(each), key))
			value = cell("%s", kmod_module_info_get_value(each));
	kmod_module_info_free_list(list);
	return value;
}

static bool is_out_of_tree(const char *name)
{
	return strchr(file_text(cell("/sys/module/%s/taint", name)), 'O');
}

/* The kernel does not keep a module's path. These two give the same cell for the same build. */
const char *file_identity(struct kmod_module *file)
{
	return cell("%s %s %d", file_info(file, "version"), file_info(file, "srcversion"),
		    !*file_info(file, "intree"));
}

/* NULL if it is not loaded */
const char *loaded_identity(const char *name)
{
	if (access(cell("/sys/module/%s/initstate", name), F_OK))
		return NULL;
	return cell("%s %s %d", file_text(cell("/sys/module/%s/version", name)),
		    file_text(cell("/sys/module/%s/srcversion", name)),
		    is_out_of_tree(name));
}

bool is_loaded_from(struct kmod_module *file)
{
	const char *name = kmod_module_get_name(file);

	return kmod_module_get_path(file) && !strcmp(file_info(file, "name"), name) &&
	       !strcmp(loaded_identity(name) ?: "", file_identity(file));
}

bool is_our_cm(struct kmod_module *file)
{
	struct kmod_list *list = NULL, *each;
	bool ours = false;

	if (kmod_module_get_path(file))
		kmod_module_get_symbols(file, &list);
	kmod_list_foreach(each, list)
		ours |= !strcmp(kmod_module_symbol_get_symbol(each), OUR_SYMBOL);
	kmod_module_symbols_free_list(list);
	return ours;
}

/*
 * Of a module's users, those that a process can take at any moment are unloaded first. IPoIB
 * is the last, so that its interfaces are not lost for nothing.
 */
static int turn_of(const char *name)
{
	/* The way to rdma_ucm leads through rdma_cm. */
	if (!fnmatch("*_ucm", name, 0) || !strcmp(name, "rdma_cm"))
		return 0;
	return strcmp(name, "ib_ipoib") ? 1 : 2;
}

/* Adds a module after all that use it. */
static void add_module(struct plan *plan, const char *name)
{
	struct module module = {};
	const char *holder;

	for (size_t i = 0; i < plan->count; i++)
		if (!strcmp(plan->modules[i].name, name))
			return;
	for (int turn = 0; turn <= 2; turn++)
		for_each_path(holder, cell("/sys/module/%s/holders/*", name))
			if (turn_of(basename(holder)) == turn)
				add_module(plan, basename(holder));

	if (kmod_module_new_from_name(kmod, name, &module.picked))
		need(NULL);
	module.name = kmod_module_get_name(module.picked);
	module.identity = loaded_identity(name);
	if (module.identity)
		module.identity = need(strdup(module.identity));
	plan->modules = need(reallocarray(plan->modules, plan->count + 1, sizeof(module)));
	plan->modules[plan->count++] = module;
}

void find_modules(struct plan *plan)
{
	kmod = new_context();
	add_module(plan, "ib_cm");
	plan->cm = &plan->modules[plan->count - 1];
	plan->from_ours = plan->cm->identity && netlink_has_family();
	plan->to_ours = is_our_cm(plan->cm->picked);
}

static bool is_file_of(const char *file_name, const char *name)
{
	for (; *name; name++, file_name++)
		if (*file_name != *name && !(*file_name == '-' && *name == '_'))
			return false;
	return !fnmatch(".ko?(.gz|.xz|.zst)", file_name, FNM_EXTMATCH);
}

static void consider_file(struct plan *plan, struct module *module, const char *path)
{
	struct kmod_module *file;

	if (kmod_module_new_from_path(new_context(), path, &file))
		return;
	if (is_loaded_from(file))
		module->old = file;
	/* A vendor's core goes with the vendor's CM. */
	else if (module == plan->cm && plan->to_ours && !is_our_cm(file) &&
		 !*file_info(file, "intree") == is_out_of_tree("ib_core"))
		plan->spare = file;
}

/* depmod lists only one file for each name, so the others must be searched for. */
void find_old_files(struct plan *plan)
{
	const char *modules = kmod_get_dirname(kmod);
	const char *originals = cell(DKMS_ORIGINALS "/%s", basename(modules));
	FTS *tree = need(fts_open((char *[]){ (char *)modules, (char *)originals, NULL },
				  FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL));
	FTSENT *entry;

	for_each_module(module, plan)
		if (is_loaded_from(module->picked))
			module->old = module->picked;
	while ((entry = fts_read(tree)))
		for_each_module(module, plan)
			if (!module->old && is_file_of(entry->fts_name, module->name))
				consider_file(plan, module, entry->fts_path);
	fts_close(tree);
}
