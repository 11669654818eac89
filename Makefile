# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The front door. Kbuild lists what goes into the modules.

KDIR ?= /lib/modules/$(shell uname -r)/build
# Debian's own Python, which sees Debian's pytest
PYTHON := /usr/bin/python3

.PHONY: modules clean help kdir packages test

modules: kdir
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

kdir:
	@test -e "$(KDIR)/Makefile" || { \
		echo "No kernel build folder at $(KDIR)."; \
		echo "Install the kernel's headers, or name one: make KDIR=<folder>"; \
		exit 1; } >&2

packages:
	@tests/install-packages

test: packages
	@$(PYTHON) tests/vm/run_tests.py --suites="$$SUITE" --tests="$$TESTS"

.PHONY: lib install uninstall install-lib uninstall-lib clean-lib

lib:
	$(MAKE) -C lib

install: install-lib
uninstall: uninstall-lib
clean: clean-lib

install-lib uninstall-lib clean-lib:
	$(MAKE) -C lib $(@:-lib=)
