# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
CFLAGS := -O2 -Wall -Wextra -Werror -D_GNU_SOURCE -pthread

player: player.c ends.c hosts.c wire.c player.h ../ucma.h
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^) -lmnl
