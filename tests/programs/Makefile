# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
CFLAGS := -O2 -Wall -Wextra -Werror

send_mad: LDLIBS := -libverbs
send_mad: send_mad.c
