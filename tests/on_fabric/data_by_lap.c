// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Data goes on along paths that were loaded by LAP. */

#include "queue_pair.h"

SUITE_WITH(data_by_lap, begin_with_qps, end_with_qps);

static void load_path(struct queue_pair *asker, struct queue_pair *other,
		      struct fabric_port *from, struct fabric_port *to)
{
	struct sa_path_rec path = path_between(from, to);

	path.packet_life_time = SHORT_LIFE;
	must(ib_send_cm_lap(asker->end->id, &path, NULL, 0));
	expect_event(other->end, IB_CM_LAP_RECEIVED);
	must(move_to(other, IB_QPS_RTS));
	must(ib_send_cm_apr(other->end->id, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0));
	expect_event(asker->end, IB_CM_APR_RECEIVED);
	must(move_to(asker, IB_QPS_RTS));
	/* The adapters arm the path when they next talk. */
	expect_data_both_ways();
}

TEST(there_and_back)
{
	struct connection *c = connect_qps(client_in(FABRIC_BLUE, A1, B1), B1);

	load_path(&client, &server, A2, B2);
	expect_migration(c, A2, B2);
	fabric_set_active(A1, true);
	load_path(&server, &client, B1, A1);
	expect_migration(c, A1, B1);
	disconnect(c, c->passive);
}

TEST(across_the_router)
{
	struct connection *c = connect_qps(client_in(FABRIC_BLUE, A1, D1), D1);

	load_path(&client, &server, A2, D2);
	expect_migration(c, A2, D2);
	disconnect(c, c->active);
}

MODULE_DESCRIPTION("Timelines in which QPs migrate to paths that were loaded by LAP");
MODULE_LICENSE("Dual BSD/GPL");
