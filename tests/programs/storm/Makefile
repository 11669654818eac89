# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
CFLAGS := -O2 -Wall -Wextra -Werror -D_GNU_SOURCE

all: server client played_clients played_server peak

server client peak: %: %.c storm.h
	$(CC) $(CFLAGS) -o $@ $< -lrdmacm

played_clients played_server: %: %.c tap.c tap.h storm.h ../../kit/fields.h
	$(CC) $(CFLAGS) -o $@ $< tap.c -lz
