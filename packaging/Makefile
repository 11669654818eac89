# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# modules/  what makes modprobe pick the right CM, however ours is installed
# dkms/     the modules' package, for both package managers
# rpm/      what only the RPMs need, as ../debian has for the debs

MODPROBEDIR ?= /lib/modprobe.d
DEPMODDIR ?= /lib/depmod.d
# Either may be empty, for a system that has no use for it.
HOOKDIR ?= /etc/initramfs-tools/hooks
DRACUTDIR ?= /usr/lib/dracut/modules.d

VERSION := $(shell sed -n 's/^MODULE_VERSION("\(.*\)");/\1/p' ../cm.c)
SCRIPTS := $(DESTDIR)/usr/libexec/ib-cm
SOURCE := $(DESTDIR)/usr/src/ib-cm-$(VERSION)

.PHONY: install uninstall install-dkms

install:
	install -D -m 755 -t "$(SCRIPTS)" modules/core-id modules/fallback
	install -D -m 644 modules/depmod.conf "$(DESTDIR)$(DEPMODDIR)/zz99-ib-cm.conf"
	install -D -m 644 modules/modprobe.conf "$(DESTDIR)$(MODPROBEDIR)/ib-cm.conf"
	$(if $(HOOKDIR),install -D -m 755 modules/initramfs-hook "$(DESTDIR)$(HOOKDIR)/ib-cm")
	$(if $(DRACUTDIR),install -D -m 755 -t "$(DESTDIR)$(DRACUTDIR)/90ib-cm" \
		modules/module-setup.sh)

uninstall:
	rm -rf "$(SCRIPTS)" "$(DESTDIR)$(DEPMODDIR)/zz99-ib-cm.conf" \
		"$(DESTDIR)$(MODPROBEDIR)/ib-cm.conf" \
		$(if $(HOOKDIR),"$(DESTDIR)$(HOOKDIR)/ib-cm") \
		$(if $(DRACUTDIR),"$(DESTDIR)$(DRACUTDIR)/90ib-cm")

# Installs the file $1 as $2, with the mode $3.
configure = sed 's/@VERSION@/$(VERSION)/g' $1 | install -D -m $3 /dev/stdin "$2"

# SYSTEM names the system.sh of a package manager.
install-dkms: install
	mkdir -p "$(SOURCE)"
	cd .. && cp -r Kbuild *.mk *.c *.h base compat conn diag exchange include mad ucm \
		packaging/dkms/dkms-step "$(SOURCE)"
	$(call configure,dkms/dkms.conf,$(SOURCE)/dkms.conf,644)
	$(call configure,dkms/kernels,$(SCRIPTS)/kernels,755)
	install -D -m 644 "$(SYSTEM)" "$(DESTDIR)/usr/share/ib-cm/system.sh"
