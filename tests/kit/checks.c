// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A test's beginning and end, and the plain checks. */

#include <linux/llist.h>

#include "kit.h"

struct allocation {
	struct llist_node node;
	u8 memory[] __aligned(8);
};

DEFINE_SPINLOCK(kit_lock);
static LLIST_HEAD(allocations);

static struct {
	struct kunit *test;
	const char *file;
	int line;
	bool allow_leftovers;
} running;

void kit_add_test(struct kunit_case *cases, struct kunit_case new)
{
	if (WARN_ON(cases[MAX_TESTS - 1].run_case))
		return;
	while (cases->run_case)
		cases++;
	*cases = new;
}
EXPORT_SYMBOL_GPL(kit_add_test);

void kit_at(const char *file, int line)
{
	running.file = file;
	running.line = line;
}
EXPORT_SYMBOL_GPL(kit_at);

static __printf(1, 0) void vfail(const char *format, va_list args)
{
	char text[400];

	vsnprintf(text, sizeof(text), format, args);
	kunit_err(running.test, "%s:%d: %s\n", kbasename(running.file), running.line, text);
	kunit_set_failure(running.test);
}

void kit_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfail(format, args);
	va_end(args);
}

void kit_abort(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfail(format, args);
	va_end(args);
	/* What came instead is usually the explanation. */
	kit_take_packets(true);
	kit_take_events(true);
	__kunit_abort(running.test);
}
EXPORT_SYMBOL_GPL(kit_abort);

void *kit_alloc(size_t size)
{
	/* Failures injected into the allocator are meant for the CM. */
	struct allocation *new = kzalloc(struct_size(new, memory, size),
					 GFP_KERNEL | __GFP_NOFAIL);

	llist_add(&new->node, &allocations);
	return new->memory;
}
EXPORT_SYMBOL_GPL(kit_alloc);

void kit_expect_eq(const char *what, u64 got, u64 wanted)
{
	if (got != wanted)
		kit_abort("%s is %lld (%#llx), not %lld (%#llx)", what, got, got, wanted, wanted);
}
EXPORT_SYMBOL_GPL(kit_expect_eq);

void kit_expect_bytes(const char *what, const void *got, const void *wanted, size_t size)
{
	if (memcmp(got, wanted, size))
		kit_abort("%s is %*phN, not %*phN", what, (int)size, got, (int)size, wanted);
}
EXPORT_SYMBOL_GPL(kit_expect_bytes);

void kit_expect_call(const char *call, int got, int wanted)
{
	transcribe("call %.*s: result=%d\n", (int)strcspn(call, "("), call, got);
	if (got != wanted)
		kit_abort("%s gave %d, not %d", call, got, wanted);
}
EXPORT_SYMBOL_GPL(kit_expect_call);

static void take_the_rest(bool report)
{
	world_fall_idle();
	kit_take_packets(report);
	kit_take_events(report);
}

void kit_expect_quiet(void)
{
	take_the_rest(true);
}
EXPORT_SYMBOL_GPL(kit_expect_quiet);

void kit_expect_silence(u32 ms)
{
	pass_ms(ms);
	take_the_rest(true);
	kit_take_repeats(true);
}
EXPORT_SYMBOL_GPL(kit_expect_silence);

void skip_the_rest(void)
{
	take_the_rest(false);
	kit_take_repeats(false);
}
EXPORT_SYMBOL_GPL(skip_the_rest);

void allow_leftovers(void)
{
	running.allow_leftovers = true;
}
EXPORT_SYMBOL_GPL(allow_leftovers);

static void begin(struct kunit *test, bool compare_headers)
{
	/* Another module's tests may have left some in this guest. */
	kit_remove_adapters();
	running = (typeof(running)){ test, "the start" };
	transcribe_test(test->name);
	kit_start_packets(compare_headers);
}

int with_defaults(struct kunit *test)
{
	begin(test, false);
	return 0;
}
EXPORT_SYMBOL_GPL(with_defaults);

int without_early_copies(struct kunit *test)
{
	begin(test, true);
	if (!is_stock())
		set_parameter("fast_retry", 0);
	return 0;
}
EXPORT_SYMBOL_GPL(without_early_copies);

int with_leftovers(struct kunit *test)
{
	int ret = without_early_copies(test);

	allow_leftovers();
	return ret;
}
EXPORT_SYMBOL_GPL(with_leftovers);

void kit_end(struct kunit *test)
{
	struct allocation *allocation, *next;

	kit_at("the end", 0);
	if (test->status != KUNIT_FAILURE && !running.allow_leftovers)
		kit_expect_quiet();

	fabric_set_tap(NULL, NULL);
	kit_destroy_ends();
	kit_remove_adapters();
	world_end();
	llist_for_each_entry_safe(allocation, next, llist_del_all(&allocations), node)
		kfree(allocation);
}
EXPORT_SYMBOL_GPL(kit_end);

void begin_anew(void)
{
	allow_leftovers();
	kit_end(running.test);
	with_defaults(running.test);
}
EXPORT_SYMBOL_GPL(begin_anew);
