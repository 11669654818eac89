// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds the CM's hash tables, which are private to their files. */
#include <linux/module.h>

#include "fake.h"

static struct rhashtable *fake_tables[8];
static unsigned int fake_table_count;

static void fake_note_table(struct rhashtable *table)
{
	if (within_module((unsigned long)table, THIS_MODULE))
		fake_tables[fake_table_count++] = table;
}

struct rhashtable *fake_table(unsigned int number)
{
	return fake_tables[number];
}

int __wrap_rhashtable_init_noprof(struct rhashtable *table,
				  const struct rhashtable_params *params)
{
	fake_note_table(table);
	return __real_rhashtable_init_noprof(table, params);
}

int __wrap_rhltable_init_noprof(struct rhltable *table,
				const struct rhashtable_params *params)
{
	fake_note_table(&table->ht);
	return __real_rhltable_init_noprof(table, params);
}
