# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
CFLAGS := -O2 -Wall -Wextra -Werror
UCM_FLAGS := -D_GNU_SOURCE -I../../lib/include -I../../include/uapi
UCM_ABI := ../../include/uapi/rdma/ib_user_cm.h

send_mad: LDLIBS := -libverbs
send_mad: send_mad.c

held_connect.so: held_connect.c
	$(CC) $(CFLAGS) -D_GNU_SOURCE -shared -fPIC -o $@ $<

rdma_ends rdma_churn: %: %.c ucma.h
	$(CC) $(CFLAGS) -o $@ $<

ucm_fuzz: ucm_fuzz.c ucm_fuzz_input.c ucm_fuzz.h $(UCM_ABI)
	$(CC) $(CFLAGS) $(UCM_FLAGS) -o $@ $(filter %.c,$^)

ucm_no_memory: ucm_no_memory.c $(wildcard ../ucm/check.[ch] ../ucm/raw.[ch]) $(UCM_ABI)
	$(CC) -O1 -Wall -Werror $(UCM_FLAGS) -pthread -o $@ $(filter %.c,$^)
