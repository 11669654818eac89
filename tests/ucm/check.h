/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Test cases that run in a guest, each in a process of its own. */
#ifndef CHECK_H
#define CHECK_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

void add_case(const char *name, void (*run)(void));

#define TEST(name)							\
	static void name(void);						\
	static __attribute__((constructor)) void add_##name(void)	\
	{								\
		add_case(#name, name);					\
	}								\
	static void name(void)

void check_equal(long long got, long long wanted, const char *text,
		 const char *file, int line);
void check_bytes(const void *got, const void *wanted, size_t size,
		 const char *file, int line);

#define expect_eq(got, wanted)		check_equal(got, wanted, #got, __FILE__, __LINE__)
#define expect_true(condition)		expect_eq(!!(condition), true)
#define must(result)			expect_eq(result, 0)
/* For calls that give -1 and set errno */
#define expect_errno(call, error)	expect_eq((call) == -1 ? errno : 0, error)
#define expect_bytes(got, wanted, size) \
	check_bytes(got, wanted, size, __FILE__, __LINE__)
#define expect_same(got, wanted)	expect_bytes(&(got), &(wanted), sizeof(got))

/* The case's alarm ends a wait that is never over. */
#define wait_until(condition) do {	\
	while (!(condition))		\
		usleep(2000);		\
} while (0)

/* The guest's IPv4 address, which rxe0 owns */
extern const char *own_address;

void write_file(const char *path, const char *text);
char *read_file(const char *path);
/* For this thread alone, and with no capabilities unless it is root */
void become(uid_t user);
/* Sets a parameter of ib_ucm, or with this prefix of ib_cm, until the end of the case. */
#define CM_PARAMETER "../../ib_cm/parameters/"
void set_parameter(const char *name, const char *value);
/* How often that parameter has refused something on ucm0, in this case */
long limit_hits(const char *name);
pthread_t start_thread(void *(*run)(void *), void *argument);
/* Returns once the new thread is asleep. */
pthread_t start_sleeper(void *(*run)(void *), void *argument);
intptr_t join(pthread_t thread);

#endif /* CHECK_H */
