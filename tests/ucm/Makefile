# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The programs of the ucm suite. The cases are built for 64 and for 32 bits,
# each with a libibcm of its own.

CFLAGS := -O1 -g -Wall -Werror -D_GNU_SOURCE -pthread \
	  -I../../lib/include -I../../include/uapi
CASES := check.c layout.c raw.c $(sort $(wildcard test_*.c))
HEADERS := check.h library.h raw.h users.h $(wildcard ../../lib/include/*/*.h ../../include/uapi/*/*.h)

.PHONY: all
.SECONDARY:

all: build/64/cases build/32/cases build/64/rping_client build/64/on_fabric

build/%/libibcm.so: $(wildcard ../../lib/*.[ch] ../../lib/*.map) $(HEADERS)
	mkdir -p $(@D)
	$(MAKE) -C ../../lib OUT=$(CURDIR)/$(@D) CFLAGS="-O2 -g -Werror -m$*"

build/%/cases: $(CASES) $(HEADERS) | build/%/libibcm.so
	$(CC) -m$* $(CFLAGS) -o $@ $(CASES) -L$(@D) -Wl,-rpath,'$$ORIGIN' -libcm

build/64/rping_client: rping_client.c ../../examples/common.c $(HEADERS) | build/64/libibcm.so
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^) -L$(@D) -Wl,-rpath,'$$ORIGIN' -libcm -libverbs

build/64/on_fabric: on_fabric.c check.c $(HEADERS) | build/64/libibcm.so
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^) -L$(@D) -Wl,-rpath,'$$ORIGIN' -libcm

no_memory: no_memory.c check.c raw.c $(HEADERS)
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^)

fuzz: fuzz.c fuzz_input.c fuzz.h $(HEADERS)
	$(CC) $(CFLAGS) -O2 -Wextra -o $@ $(filter %.c,$^)
