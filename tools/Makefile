# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The ibcm command, with its man page and its bash completion.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
CFLAGS ?= -O2 -g

VERSION := $(shell sed -n 's/^MODULE_VERSION("\(.*\)");/\1/p' ../cm.c)
LIBRARIES := json-c libibumad libibverbs libmnl librdmacm smartcols
OBJECTS := filter.o main.o memory.o monitor.o netlink.o options.o output.o \
	owner.o ping.o ping_mad.o ping_sidr.o row.o show.o stats.o values.o why.o
WARNINGS := -Wall -Wextra -Wno-missing-field-initializers -Wno-unused-parameter

.PHONY: all clean install uninstall

all: ibcm

ibcm: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell pkg-config --libs $(LIBRARIES))

%.o: %.c ibcm.h ping.h ../include/uapi/rdma/ib_cm_netlink.h
	$(CC) -std=gnu11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' $(WARNINGS) \
		-I../include/uapi $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

install: all
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" ibcm
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man8" ibcm.8
	install -D -m 644 ibcm.bash "$(DESTDIR)$(COMPLETIONDIR)/ibcm"

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/ibcm" "$(DESTDIR)$(MANDIR)/man8/ibcm.8" \
		"$(DESTDIR)$(COMPLETIONDIR)/ibcm"

clean:
	rm -f ibcm $(OBJECTS)
