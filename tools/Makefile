# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The ibcm command, with its man page, its bash completion, its units and alerts, and
# what has it load /etc/ibcm/policy.conf together with the module.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
UNITDIR ?= $(PREFIX)/lib/systemd/system
DATADIR ?= $(PREFIX)/share/ibcm
# modprobe, initramfs-tools and dracut do not look under /usr/local.
MODPROBEDIR ?= /lib/modprobe.d
# Either may be empty, for a system that has no use for it.
HOOKDIR ?= /etc/initramfs-tools/hooks
DRACUTDIR ?= /usr/lib/dracut/modules.d
CFLAGS ?= -O2 -g

VERSION := $(shell sed -n 's/^MODULE_VERSION("\(.*\)");/\1/p' ../cm.c)
LIBRARIES := json-c libibumad libibverbs libkmod libmnl libpcap librdmacm smartcols
OBJECTS := $(patsubst %.c,%.o,$(sort $(wildcard *.c)))
WARNINGS := -Wall -Wextra -Wno-missing-field-initializers -Wno-unused-parameter

.PHONY: all clean install uninstall

all: ibcm

ibcm: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell pkg-config --libs $(LIBRARIES))

%.o: %.c $(wildcard *.h) ../include/uapi/rdma/ib_cm_netlink.h
	$(CC) -std=gnu11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' $(WARNINGS) \
		-I../include/uapi $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

# Installs the file $1 as $2, with the mode $3.
configure = sed 's|@BINDIR@|$(BINDIR)|; s|@DATADIR@|$(DATADIR)|' $1 | \
	install -D -m $3 /dev/stdin "$(DESTDIR)$2"

install: all
	$(call configure,ibcm.modprobe,$(MODPROBEDIR)/ibcm.conf,644)
	$(if $(HOOKDIR),$(call configure,ibcm.initramfs,$(HOOKDIR)/ibcm,755))
	$(if $(DRACUTDIR),$(call configure,ibcm.dracut,$(DRACUTDIR)/90ibcm/module-setup.sh,755))
	$(call configure,ibcm-metrics.service,$(UNITDIR)/ibcm-metrics.service,644)
	install -D -m 644 -t "$(DESTDIR)$(UNITDIR)" ibcm-metrics.timer
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)" ibcm-alerts.yml policy.conf
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" ibcm
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man8" ibcm.8
	install -D -m 644 ibcm.bash "$(DESTDIR)$(COMPLETIONDIR)/ibcm"

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/ibcm" "$(DESTDIR)$(MANDIR)/man8/ibcm.8" \
		"$(DESTDIR)$(COMPLETIONDIR)/ibcm" "$(DESTDIR)$(MODPROBEDIR)/ibcm.conf" \
		"$(DESTDIR)$(DATADIR)/ibcm-alerts.yml" "$(DESTDIR)$(DATADIR)/policy.conf" \
		$(if $(HOOKDIR),"$(DESTDIR)$(HOOKDIR)/ibcm") \
		"$(DESTDIR)$(UNITDIR)/ibcm-metrics.service" "$(DESTDIR)$(UNITDIR)/ibcm-metrics.timer"
	$(if $(DRACUTDIR),rm -rf "$(DESTDIR)$(DRACUTDIR)/90ibcm")

clean:
	rm -f ibcm $(OBJECTS)
