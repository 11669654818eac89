# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Builds the examples against ../lib. Against an installed libibcm:
#   cc -o rc_echo rc_echo.c common.c $(pkg-config --cflags --libs libibcm)

CFLAGS ?= -O2 -g
override CFLAGS += -Wall -Wextra -I../lib/include -I../include/uapi

WITH_LIBRARY := hello named_service rc_echo ud_echo

.PHONY: all clean library

all: $(WITH_LIBRARY) raw_device

library:
	$(MAKE) -C ../lib

$(filter-out hello,$(WITH_LIBRARY)): common.c common.h
$(WITH_LIBRARY): %: %.c ../lib/include/infiniband/cm.h | library
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) \
		-L../lib -Wl,-rpath,'$$ORIGIN/../lib' -libcm -libverbs

raw_device: raw_device.c ../include/uapi/rdma/ib_user_cm.h
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $<

clean:
	rm -f $(WITH_LIBRARY) raw_device
