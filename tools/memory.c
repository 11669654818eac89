// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory that cannot be done without, and short texts that need no freeing. */
#include <ctype.h>
#include <stdarg.h>

#include "ibcm.h"

#define CELLS		32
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

/* Users choose names and write files, so all but plain ASCII becomes \xNN. It is a cell. */
const char *escaped(const char *text)
{
	char safe[CELL_SIZE], *end = safe;

	for (const unsigned char *byte = (const void *)text;
	     *byte && end + sizeof("\\xNN") < safe + sizeof(safe); byte++)
		end += sprintf(end, isprint(*byte) && *byte != '\\' ? "%c" : "\\x%02x", *byte);
	return cell("%.*s", (int)(end - safe), safe);
}

/* A text from escaped(), as one word of a shell's. $'...' reads each \xNN back. */
const char *quoted(const char *safe)
{
	const char *special;
	bool plain = true;

	for (const char *letter = safe; *letter; letter++)
		plain &= isalnum(*letter) || strchr("_.:%/-", *letter);
	while ((special = strpbrk(safe, "'`")))
		safe = cell("%.*s\\x%02x%s", (int)(special - safe), safe, *special, special + 1);
	return plain ? safe : cell("$'%s'", safe);
}
