// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory that cannot be done without, and short texts that need no freeing. */
#include <stdarg.h>

#include "ibcm.h"

#define CELLS		8
#define CELL_SIZE	512

void *need(void *memory)
{
	if (!memory)
		errx(STATUS_FAILED, "out of memory");
	return memory;
}

/* A short text that lasts until CELLS more have been made */
const char *cell(const char *format, ...)
{
	static char cells[CELLS][CELL_SIZE];
	static unsigned int next;
	char *text = cells[next++ % CELLS];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, CELL_SIZE, format, arguments);
	va_end(arguments);
	return text;
}
