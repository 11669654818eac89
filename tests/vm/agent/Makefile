# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
CFLAGS := -O2 -Wall -Wextra -Werror -D_GNU_SOURCE -static

agent: agent.c
