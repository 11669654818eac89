// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds the CM's hash tables, which are private to their files. */
#include <linux/module.h>

#include "sim.h"

static struct rhashtable *sim_tables[8];
static unsigned int sim_table_count;

static void sim_note_table(struct rhashtable *table)
{
	if (within_module((unsigned long)table, THIS_MODULE))
		sim_tables[sim_table_count++] = table;
}

struct rhashtable *sim_table(unsigned int number)
{
	return sim_tables[number];
}

int __wrap_rhashtable_init_noprof(struct rhashtable *table,
				  const struct rhashtable_params *params)
{
	sim_note_table(table);
	return __real_rhashtable_init_noprof(table, params);
}

int __wrap_rhltable_init_noprof(struct rhltable *table,
				const struct rhashtable_params *params)
{
	sim_note_table(&table->ht);
	return __real_rhltable_init_noprof(table, params);
}
