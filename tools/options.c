// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the command line asks for. main.c fills it in, and all may read it. */
#include "ibcm.h"

struct options options;
