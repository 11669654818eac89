# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Builds the module's base/state.c, or the copy named in TABLE, for user space.
# KDIR has a kernel's include/rdma/ib_cm.h.

TABLE := ../../base/state.c
PROGRAM := build/explore
SOURCES := search.c checks.c host.c
# kernel.h stands in for these.
EMPTY := $(addprefix build/,linux/build_bug.h linux/unaligned.h \
	rdma/ib_mad.h rdma/ib_sa.h rdma/rdma_cm.h)

$(PROGRAM): $(SOURCES) $(TABLE) $(wildcard *.h ../../cm_msgs.h ../../base/*.h) | $(EMPTY)
	$(CC) -O2 -flto -Wall -Werror -include kernel.h -Ibuild -I../.. \
		-iquote ../../base \
		-idirafter $(KDIR)/include -o $@ $(SOURCES) $(TABLE)

$(EMPTY):
	install -D -m 644 /dev/null $@
