# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Programs that tests run in a guest. Each is built by its name.

CFLAGS := -O2 -Wall -Wextra -Werror -I../../lib/include -I../../include/uapi

umad_peer: LDLIBS := -libumad

rdma_ends rdma_churn: %: %.c ucma.h
	$(CC) $(CFLAGS) -o $@ $<

held_connect.so: CFLAGS += -D_GNU_SOURCE
%.so: %.c
	$(CC) $(CFLAGS) -shared -fPIC -o $@ $<

actor: actor.c | library
	$(CC) $(CFLAGS) -o $@ $< -L../../lib -Wl,-rpath,'$$ORIGIN/../../lib' -libcm

.PHONY: library
library:
	$(MAKE) -C ../../lib
