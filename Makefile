# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The front door. Kbuild lists what goes into the modules.

ifdef KDIR
RELEASE = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	"$(KDIR)/include/generated/utsrelease.h")
else
RELEASE := $(shell uname -r)
KDIR := /lib/modules/$(RELEASE)/build
endif

DESTDIR ?= $(INSTALL_MOD_PATH)
# The makes in lib/ and tools/ run in other folders.
override DESTDIR := $(if $(DESTDIR),$(shell realpath -ms -- "$(DESTDIR)"))
KERNEL_DIR = $(DESTDIR)/lib/modules/$(or $(RELEASE),$(error No kernel build folder at $(KDIR)))
MODULE_DIR = $(KERNEL_DIR)/updates/ib_cm
# A package made from a staging folder must not replace its host's index of modules.
UNLESS_STAGING = $(if $(DESTDIR),[ ! -d "$(KERNEL_DIR)/kernel" ] ||)
DEPMOD = $(UNLESS_STAGING) PATH="$$PATH:/usr/sbin:/sbin" depmod $(RELEASE) $(if $(DESTDIR),\
	-b "$(DESTDIR)" $(foreach top,etc lib usr/lib,-C "$(DESTDIR)/$(top)/depmod.d"))
REBUILD_INITRAMFS := If the initramfs holds ib_cm, rebuild it (update-initramfs -u, or dracut -f).

# Debian's own Python, which sees Debian's pytest
PYTHON := /usr/bin/python3

MAKEFLAGS += --no-print-directory

.PHONY: modules check-host install-modules install uninstall deb rpm clean
.PHONY: packages demo check test bench fuzz soak compare lint netlink help

modules:
	@test -e "$(KDIR)/Makefile" || { \
		echo "No kernel build folder at $(KDIR)."; \
		echo "Install the kernel's headers, or name one: make KDIR=<folder>"; \
		exit 1; } >&2
	$(if $(word 2,$(CURDIR)),$(error The kernel cannot build in a path with spaces))
	$(MAKE) -C "$(KDIR)" M="$(CURDIR)" modules

# Stops make if the command $1 names an obstacle.
refuse = obstacle=$$($1) && [ -z "$$obstacle" ] || { \
	echo "Linux $(RELEASE) keeps its own CM: $$obstacle." >&2; exit 1; }

SIGN = "$(KDIR)/scripts/sign-file" \
	"$$(sed -n 's/^CONFIG_MODULE_SIG_HASH="\(.*\)"/\1/p' "$(KDIR)/.config")" \
	"$(SIGN_KEY)" "$(SIGN_CERT)"

# Another root may be meant for another host, whose keys we cannot see.
check-host:
	$(if $(SIGN_KEY)$(SIGN_CERT),$(if $(and $(SIGN_KEY),$(SIGN_CERT)),,\
		$(error SIGN_KEY and SIGN_CERT go together)))
	@$(call refuse,compat/check-host "$(RELEASE)" "$(KDIR)" "$(DESTDIR)")
	@$(if $(DESTDIR),,$(call refuse,compat/check-signature "$(KDIR)" "$(SIGN_CERT)"))

# Another root has its own RDMA stack. A staging folder has this host's.
install-modules: export OFA_DIR ?= \
	$(shell compat/rdma-stack "$(RELEASE)" "$$($(UNLESS_STAGING) echo "$(DESTDIR)")")

# Nothing is installed until both modules are ready. They are named with "-", which is all
# one to modprobe, so that the DKMS of OFED does not take them for earlier ones of its own.
install-modules: check-host modules
	@$(call refuse,compat/check-consumers "$(RELEASE)" Module.symvers ib_cm.ko "$(DESTDIR)")
	mkdir -p build/install
	for module in cm ucm; do \
		$(CROSS_COMPILE)strip -g -o build/install/ib-$$module.ko ib_$$module.ko \
		$(if $(SIGN_KEY),&& $(SIGN) build/install/ib-$$module.ko) || exit; \
	done
	$(MAKE) -C packaging install DESTDIR="$(DESTDIR)"
	rm -rf "$(MODULE_DIR)"
	install -D -m 644 -t "$(MODULE_DIR)" build/install/ib-*.ko Module.symvers
	install -D -m 644 -t "$(MODULE_DIR)/include/rdma" include/rdma/ib_cm_ext.h
	$(DEPMOD)
	$(UNLESS_STAGING) packaging/modules/core-id $(RELEASE) "$(DESTDIR)" \
		>"$(KERNEL_DIR)/ib-cm.core-id"

install: install-modules
	@echo "modprobe now picks this ib_cm. A loaded one stays until a reboot or: ibcm reload"
	@echo "$(REBUILD_INITRAMFS)"

# What packaging/ installs serves all kernels and the packages, so it goes with the last.
uninstall:
	rm -rf "$(MODULE_DIR)" "$(KERNEL_DIR)/ib-cm.core-id"
	ls "$(DESTDIR)"/lib/modules/*/ib-cm.core-id >/dev/null 2>&1 || \
		[ -e "$(DESTDIR)/usr/libexec/ib-cm/kernels" ] || \
		$(MAKE) -C packaging uninstall DESTDIR="$(DESTDIR)"
	$(DEPMOD)
	@echo "modprobe now picks the stock ib_cm. A loaded one stays until it is unloaded."
	@echo "$(REBUILD_INITRAMFS)"

# dpkg-buildpackage cleans its folder and writes beside it, so it gets a copy.
deb:
	rm -rf build/deb
	mkdir -p build/deb/ib-cm
	tar -c --exclude=./build --exclude=./.git . | tar -x -C build/deb/ib-cm
	cd build/deb/ib-cm && env -u MAKEFLAGS -u MAKELEVEL -u DESTDIR \
		DEB_BUILD_OPTIONS="noautodbgsym $$DEB_BUILD_OPTIONS" \
		dpkg-buildpackage --no-sign
	rm -rf build/deb/ib-cm
	@echo "To install them: sudo apt install ./build/deb/*.deb"

# Debian's rpm knows nothing of what dpkg has installed, and runs a bash script with dash.
RPM_ON_DEBIAN := --nodeps -D '__brp_compress bash /usr/lib/rpm/brp-compress'

rpm: NAME = ib-cm-$(shell sed -n 's/^MODULE_VERSION("\(.*\)");/\1/p' cm.c)
rpm:
	rm -rf build/rpm
	mkdir -p build/rpm/work/$(NAME)
	tar -c --exclude=./build --exclude=./.git . | tar -x -C build/rpm/work/$(NAME)
	cd build/rpm/work && unset MAKEFLAGS MAKELEVEL DESTDIR && make -s -C $(NAME) clean && \
		tar -czf $(NAME).tar.gz $(NAME) && \
		sed 's/@VERSION@/$(NAME:ib-cm-%=%)/' $(NAME)/packaging/rpm/ib-cm.spec >ib-cm.spec && \
		rpmbuild -ba ib-cm.spec --with strip \
		$(if $(wildcard /etc/debian_version),$(RPM_ON_DEBIAN)) \
		-D "_topdir $$PWD" -D "_sourcedir $$PWD" -D "_rpmdir $$PWD/.." \
		-D "_srcrpmdir $$PWD/../source" -D '_build_name_fmt %%{NVRA}.rpm' \
		-D "packager $$(sed -n 's/^Maintainer: //p' $(NAME)/debian/control)"
	rm -rf build/rpm/work
	@echo "To install them: sudo dnf install ./build/rpm/*.rpm"

# The kernel's own clean needs its headers, which the tests do without.
clean:
	rm -rf build compat/probed Module.symvers modules.order
	find . -name .git -prune -o -type f \( -name '*.o' -o -name '*.ko' -o \
		-name '*.mod' -o -name '*.mod.c' -o -name '.*.cmd' -o \
		-name '*.o.d' \) -exec rm {} +

packages:
	@tests/install-packages

demo: packages
	@$(PYTHON) tests/vm/demo.py

check: packages
	@$(PYTHON) tests/vm/run_tests.py --check

test: packages
	@$(PYTHON) tests/vm/run_tests.py --suites="$$SUITE" --tests="$$TESTS" \
		$${AT_ONCE:+--at-once="$$AT_ONCE"}

bench: packages
	@$(PYTHON) tests/vm/bench.py "$$BENCH"

fuzz: packages
	@$(PYTHON) tests/vm/fuzz.py $${FUZZER:+--fuzzer="$$FUZZER"} \
		$${COUNT:+--count="$$COUNT"} $${SEED:+--seed="$$SEED"}

soak: packages
	@$(PYTHON) tests/vm/soak.py $${MINUTES:+--minutes="$$MINUTES"} \
		$${SEED:+--seed="$$SEED"}

compare: packages
	@$(PYTHON) tests/vm/compare.py $${COUNT:+--count="$$COUNT"} \
		$${SEED:+--seed="$$SEED"} $${HISTORY:+--history="$$HISTORY"} \
		$${SHRINK:+--shrink="$$SHRINK"}

lint: packages
	@$(PYTHON) tests/vm/lint.py $(LINTERS)

netlink:
	$(PYTHON) Documentation/netlink/generate.py

help:
	@echo "make [KDIR=folder]     build the modules, for the running kernel by default"
	@echo "make lib               build libibcm"
	@echo "make tools             build the ibcm command"
	@echo "make install           install all three, so that modprobe picks our modules"
	@echo "  DESTDIR=folder       under this root"
	@echo "  SIGN_KEY=file SIGN_CERT=file   with the modules signed"
	@echo "make deb               build Debian packages, in build/deb"
	@echo "make rpm               build RPM packages, in build/rpm"
	@echo "make uninstall         go back to the kernel's own CM"
	@echo "make demo              connect two QEMU guests, and show ibcm at work"
	@echo "make check             run the tests for before a commit"
	@echo "make test              run all but the slow tests, in QEMU guests"
	@echo "  SUITE=name           only this suite, with its slow tests"
	@echo "  SUITE=all            every suite, with its slow tests"
	@echo "  TESTS='a and not b'  only tests whose names match"
	@echo "  AT_ONCE=n            this many suites at a time"
	@echo "make bench             measure stock and ours, in QEMU guests"
	@echo "  BENCH='a b'          only these measurements"
	@echo "  BENCH=cluster        those through librdmacm, with played hosts"
	@echo "  BENCH=tenfold        the same on ours, also at ten times their size"
	@echo "  SUBJECTS='a b'       only these of stock, stock-7.3, ours and floor"
	@echo "make fuzz              feed random packets and writes, in a QEMU guest"
	@echo "  FUZZER=packets|writes COUNT=1000000 SEED=n"
	@echo "make soak              random use under random faults, in QEMU guests"
	@echo "  MINUTES=30 SEED=n    for this long, and with this seed"
	@echo "make compare           play random histories on stock and on ours"
	@echo "  COUNT=1000 SEED=n    this many, from this seed on"
	@echo "  HISTORY=file         this one instead"
	@echo "  SHRINK=0             do not shrink those that fail"
	@echo "make lint              run the linters and type checkers"
	@echo "  LINTERS='a b'        only these"
	@echo "make netlink           write the header and ibcm's table from ib_cm.yaml"
	@echo "make clean             remove what was built, and the tests' logs"

.PHONY: lib install-lib uninstall-lib clean-lib
.PHONY: tools install-tools uninstall-tools clean-tools

lib tools:
	$(MAKE) -C $@

install: install-lib install-tools
uninstall: uninstall-lib uninstall-tools
clean: clean-lib clean-tools

install-lib uninstall-lib clean-lib:
	$(MAKE) -C lib $(@:-lib=) DESTDIR="$(DESTDIR)"

install-tools uninstall-tools clean-tools:
	$(MAKE) -C tools $(@:-tools=) DESTDIR="$(DESTDIR)"
