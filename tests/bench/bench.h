/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A consumer of the stock API, so that one binary measures both CMs. */
#ifndef BENCH_H
#define BENCH_H

#include <rdma/ib_cm.h>

#define BENCH_PORT 1

/* Module parameters; bench.c describes them. */
extern unsigned int connections, listens, life_time, handler_ms, blocked_ms;
extern bool hold, remote;

extern struct ib_device *bench_device;
extern const struct ib_gid_attr *bench_sgid;
extern struct sa_path_rec bench_path;

/* For each connection, the time of its REQ; after its REP, the time between. */
extern u64 *bench_latencies;

/* An operation has ended, well or not, and leaves the window. */
void bench_done(bool success);

/* The functions with an @index start one operation each. */
int consumer_start(void);
void consumer_stop(void);
void consumer_flush(void);
int consumer_listen(void);
int consumer_connect(unsigned int index);
int consumer_answer(unsigned int index);
int consumer_disconnect(unsigned int index);

int floor_start(void);
void floor_stop(void);
int floor_connect(unsigned int index);
int floor_disconnect(unsigned int index);

#endif /* BENCH_H */
