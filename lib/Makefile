# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# libibcm, with its headers, its man pages and the udev rule for its device.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
CFLAGS ?= -O2 -g
# Where the library is built
OUT := .

VERSION := 1.2.0
SONAME := libibcm.so.1
LIBRARY := libibcm.so.$(VERSION)
SOURCES := convert.c device.c event.c id.c lookup_rdma_cm.c lookup_umad.c names.c node.c \
	path.c qp.c send.c
LIBS := -libverbs -lrdmacm -libumad
API_HEADER := include/infiniband/cm.h
ABI_HEADER := ../include/uapi/rdma/ib_user_cm.h
PAGES := $(notdir $(wildcard man/*.3))

# The functions that a page describes: those in its NAME section.
names = $(shell sed -n '/^\.SH NAME/,/\\-/{/^\./d;s/\\-.*//;s/,/ /g;p}' man/$1)
aliases = $(filter-out $1,$(addsuffix .3,$(call names,$1)))

.PHONY: all clean install uninstall

all: $(OUT)/libibcm.so

$(OUT)/$(LIBRARY): $(SOURCES) internal.h lookup.h $(API_HEADER) $(ABI_HEADER) libibcm.map
	$(CC) -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Iinclude -I../include/uapi \
		$(CPPFLAGS) $(CFLAGS) -fPIC -fexceptions -pthread -shared \
		-Wl,-soname,$(SONAME),--version-script=libibcm.map,-z,defs \
		$(LDFLAGS) -o $@ $(SOURCES) $(LIBS)

$(OUT)/libibcm.so: $(OUT)/$(LIBRARY)
	ln -sf $(LIBRARY) $(OUT)/$(SONAME)
	ln -sf $(SONAME) $@

install: all
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(OUT)/$(LIBRARY)
	ln -sf $(LIBRARY) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libibcm.so"
	sed -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|' libibcm.pc.in | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/libibcm.pc"
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)/infiniband" $(API_HEADER)
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)/rdma" $(ABI_HEADER)
	install -D -m 644 -t "$(DESTDIR)$(UDEVDIR)" 90-ib-ucm.rules
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man7" man/ib_cm.7
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man3" $(PAGES:%=man/%)
	@cd "$(DESTDIR)$(MANDIR)/man3" $(foreach page,$(PAGES),\
		$(foreach alias,$(call aliases,$(page)),&& ln -sf $(page) $(alias)))
	$(if $(DESTDIR),,-ldconfig)

uninstall:
	rm -f $(foreach file,$(LIBRARY) $(SONAME) libibcm.so pkgconfig/libibcm.pc,\
		"$(DESTDIR)$(LIBDIR)/$(file)")
	rm -f "$(DESTDIR)$(INCLUDEDIR)/infiniband/cm.h" \
		"$(DESTDIR)$(INCLUDEDIR)/rdma/ib_user_cm.h" \
		"$(DESTDIR)$(UDEVDIR)/90-ib-ucm.rules" \
		"$(DESTDIR)$(MANDIR)/man7/ib_cm.7"
	@rm -f $(foreach page,$(PAGES),$(foreach name,$(call names,$(page)),\
		"$(DESTDIR)$(MANDIR)/man3/$(name).3"))
	$(if $(DESTDIR),,-ldconfig)

clean:
	rm -f $(OUT)/libibcm.so*
