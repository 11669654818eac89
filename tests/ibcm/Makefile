# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
CFLAGS := -O2 -Wall -Wextra -Werror -I../../lib/include -I../../include/uapi

.PHONY: all library

all: actor umad_peer old_umad.so

library:
	$(MAKE) -C ../../lib

actor: actor.c | library
	$(CC) $(CFLAGS) -o $@ $< -L../../lib -Wl,-rpath,'$$ORIGIN/../../lib' -libcm

umad_peer: LDLIBS := -libumad
umad_peer: umad_peer.c

old_umad.so: old_umad.c
	$(CC) $(CFLAGS) -shared -fPIC -o $@ $<
