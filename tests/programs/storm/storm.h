/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the benchmark's programs share. Each prints its results as "name number". */
#ifndef STORM_H
#define STORM_H

#include <arpa/inet.h>
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define GUEST		0xc0000201	/* 192.0.2.1 */
#define FIRST_HOST	0xc6120001	/* 198.18.0.1 */
#define PORT		7000
#define FIRST_QPN	0x100

#define US	1000LL
#define MS	(1000 * US)
#define SECOND	(1000 * MS)

#define MUST(call) do { if (call) err(1, "%s", #call); } while (0)

static inline long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

/* A guest's clock leaps while it waits for a page from the host. */
static inline void load_pages(void)
{
	MUST(mlockall(MCL_CURRENT));
}

static inline struct sockaddr_in socket_address(uint32_t address)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET, .sin_port = htons(PORT), .sin_addr.s_addr = htonl(address),
	};
}

#endif /* STORM_H */
