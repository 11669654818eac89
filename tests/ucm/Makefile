# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The programs of the ucm suite. The cases are built for 64 and for 32 bits, and
# with ThreadSanitizer, each with a libibcm of its own. old/ is 1.0.0's header and
# examples, unchanged.

CFLAGS := -O1 -g -Wall -Werror -D_GNU_SOURCE -pthread \
	  -I../../lib/include -I../../include/uapi
CASES := check.c layout.c raw.c $(sort $(wildcard test_*.c))
HEADERS := $(wildcard *.h ../../lib/include/*/*.h ../../include/uapi/*/*.h)
LINK = -o $@ $(filter %.c,$^) -L$(@D) -Wl,-rpath,'$$ORIGIN' -libcm

FLAGS_32 := -m32
FLAGS_tsan := -fsanitize=thread
# There is no 32-bit rdma-core to link with. The cases call nothing that needs it.
LIBRARY_32 := LIBS= LDFLAGS=-Wl,-z,undefs

.PHONY: all
.SECONDARY:

all: build/64/cases build/32/cases

build/%/libibcm.so: $(wildcard ../../lib/*.[ch] ../../lib/*.map) $(HEADERS)
	mkdir -p $(@D)
	$(MAKE) -C ../../lib OUT=$(CURDIR)/$(@D) CFLAGS="-O2 -g -Werror $(FLAGS_$*)" $(LIBRARY_$*)

build/%/cases: $(CASES) $(HEADERS) | build/%/libibcm.so
	$(CC) $(FLAGS_$*) $(CFLAGS) $(LINK) -Wl,--allow-shlib-undefined

build/tsan/threads: test_threads.c check.c raw.c $(HEADERS) | build/tsan/libibcm.so
	$(CC) $(FLAGS_tsan) $(CFLAGS) $(LINK)

build/64/rping_client: rping_client.c ../../examples/common.c $(HEADERS) | build/64/libibcm.so
	$(CC) $(CFLAGS) $(LINK) -libverbs

build/64/old_%: old/%.c old/common.c | build/64/libibcm.so
	$(CC) -Iold $(LINK) -libverbs

# Of on_subnet's functions, librdmacm is to call some.
$(addprefix build/64/,in_namespace on_fabric on_subnet with_verbs): build/64/%: \
		%.c check.c raw.c $(HEADERS) | build/64/libibcm.so
	$(CC) $(CFLAGS) $(LINK) -libverbs -rdynamic

no_memory: no_memory.c check.c raw.c $(HEADERS)
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^)

fuzz: fuzz.c fuzz_input.c fuzz.h $(HEADERS)
	$(CC) $(CFLAGS) -O2 -Wextra -o $@ $(filter %.c,$^)
