// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Unloads and loads the modules. Nothing is printed meanwhile: the terminal may be at the
 * other end of an interface that has just gone, and a write would then block.
 */
#include <errno.h>
#include <unistd.h>

#include "reload.h"

static bool is_loaded(const struct module *module)
{
	return loaded_identity(module->name);
}

/* Returns 0 or an errno. */
static int unload(struct module *module)
{
	int error, polls = 0;

	release_settings(module);
	while ((error = -kmod_module_remove_module(module->picked, 0)) == EAGAIN &&
	       polls++ < LET_GO_POLLS)
		usleep(LET_GO_POLL_US);
	module->was_unloaded |= !error;
	return error;
}

static bool unload_all(struct plan *plan)
{
	for_each_module(module, plan) {
		int error = is_loaded(module) ? unload(module) : 0;

		if (error) {
			report(FAILURE, module->name, "unload", "cannot unload it: %s",
			       error == EAGAIN ? "it is in use" : strerror(error));
			return false;
		}
	}
	return true;
}

/* These two return 0 or an errno. This one obeys modprobe.d, which also loads the rules. */
static int probe(struct kmod_module *file, const char *parameters)
{
	return abs(kmod_module_probe_insert_module(file, 0, parameters, NULL, NULL, NULL));
}

/* For when a line in modprobe.d is what fails */
static int insert(struct kmod_module *file, const char *parameters)
{
	int error = -kmod_module_insert_module(file, 0, parameters);
	struct kmod_list *before = NULL, *after = NULL, *each;

	if (error)
		return error;
	kmod_module_get_softdeps(file, &before, &after);
	kmod_list_foreach(each, after)
		probe(kmod_module_get_module(each), NULL);
	kmod_module_unref_list(before);
	kmod_module_unref_list(after);
	return 0;
}

/* Returns what went wrong, or NULL. */
static const char *load(struct plan *plan, struct module *module, struct kmod_module *file,
			int (*how)(struct kmod_module *file, const char *parameters))
{
	bool other_kind = module == plan->cm && is_our_cm(file) != plan->from_ours;
	int error = how(file, other_kind ? NULL : module->parameters);

	/* A module may refuse values in one order that it took in another. */
	if (error && !other_kind && strcmp(module->parameters, module->fixed_parameters))
		error = how(file, module->fixed_parameters);
	if (!is_loaded(module))
		return error ? cell("%s; see dmesg and modprobe.d", strerror(error)) :
			       "its install line in modprobe.d leaves it out";
	restore_settings(module, false);
	return NULL;
}

static bool load_new_set(struct plan *plan)
{
	for (size_t i = plan->count; i--;) {
		struct module *module = &plan->modules[i];
		const char *error;

		if (module->stays_out)
			continue;
		error = load(plan, module, module->picked, probe);
		if (!error && !is_loaded_from(module->picked))
			error = "another build was loaded in its place";
		if (error) {
			report(FAILURE, module->name, "load", "cannot load %s: %s",
			       escaped(kmod_module_get_path(module->picked)), error);
			return false;
		}
	}
	return true;
}

/* Any build is better than none. */
static void bring_back(struct plan *plan, struct module *module)
{
	struct kmod_module *files[] = {
		module->old, module == plan->cm ? plan->spare : module->picked,
	};
	const char *error = "its file has gone";

	for (size_t i = 0; i < COUNT(files) && error; i++) {
		if (!files[i] || !kmod_module_get_path(files[i]))
			continue;
		error = load(plan, module, files[i], probe);
		if (error)
			error = load(plan, module, files[i], insert);
	}
	if (error)
		report(MISSING, module->name, "module", "it is not loaded: %s",
		       module == plan->cm || is_loaded(plan->cm) ? error : "there is no CM");
}

static void load_old_set(struct plan *plan)
{
	for (size_t i = plan->count; i--;) {
		struct module *module = &plan->modules[i];

		if (!is_loaded(module))
			bring_back(plan, module);
		if (strcmp(loaded_identity(module->name) ?: module->identity, module->identity))
			report(MISSING, module->name, "build",
			       "another build is loaded than before");
	}
}

void switch_modules(struct plan *plan)
{
	for_each_module(module, plan)
		save_settings(module);
	if (!plan->cm->identity) {
		load_new_set(plan);
	} else if (!unload_all(plan)) {
		load_old_set(plan);
	} else if (!load_new_set(plan)) {
		/* A new CM that runs is kept, unless the old one can take its place. */
		if (plan->cm->old)
			unload_all(plan);
		load_old_set(plan);
	}

	for (size_t i = plan->count; i--;) {
		struct module *module = &plan->modules[i];

		restore_settings(module, true);
		if (module->was_unloaded && !strcmp(module->name, "ib_ipoib"))
			report(NOTE, module->name, "new_interfaces",
			       "its interfaces are new; set them up again");
	}
}
