/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What an id knows of alternate paths, and of its peer's LAPs. */
#ifndef CM_ALT_H
#define CM_ALT_H

#include "id.h"

/* A late copy of one of the peer's last so many LAPs is known for what it is. */
#define CM_LAPS_REMEMBERED 8

/**
 * struct cm_lap - one of the peer's LAPs
 * @answer: The last MRA or APR for it; NULL if it can be built again.
 * @digest: Stands for its bytes.
 */
struct cm_lap {
	struct ib_mad *answer;
	u32 digest;
};

/**
 * struct cm_alt - what only connections with an alternate path need
 * @av: The alternate path if @loaded. After a migration it is the old primary,
 *   from which the peer may still be sending.
 * @proposed: The path of the latest LAP, ours or the peer's.
 * @lap_source: Where the peer's latest LAP came from. Messages go there, since
 *   the peer may have migrated before we were told.
 * @tid: That LAP's transaction.
 * @laps: The peer's LAPs, the latest first.
 * @laps_got: How many of @laps are in use.
 * @laps_sent: Our LAPs so far.
 * @loaded: There is an alternate path.
 */
struct cm_alt {
	struct cm_av av;
	struct cm_av proposed;
	struct cm_av lap_source;
	__be64 tid;
	struct cm_lap laps[CM_LAPS_REMEMBERED];
	u32 laps_got;
	u32 laps_sent;
	bool loaded;
};

int cm_alt_create(struct cm_alt **alt);
int cm_alt_from_path(struct cm_alt **alt, struct cm_device *dev,
		     struct sa_path_rec *path, bool unsolicited);
void cm_alt_disown(struct cm_alt *alt);
void cm_alt_release_paths(struct cm_alt *alt);
void cm_alt_free(struct cm_alt *alt);

struct cm_av *cm_alt_for_qp(struct cm_id *id);
bool cm_alt_is_source(const struct cm_id *id, const struct cm_rx *rx);

void cm_alt_conclude(struct cm_id *id, enum ib_cm_apr_status status);
void cm_alt_migrate(struct cm_id *id);
void cm_alt_remember_lap(struct cm_alt *alt, const struct ib_mad *lap);
int cm_alt_lap_age(const struct cm_alt *alt, const struct ib_mad *lap);

/* The path that the id's messages take */
static inline struct cm_av *cm_alt_for_messages(struct cm_id *id)
{
	return id->alt && id->alt->lap_source.peer ? &id->alt->lap_source : &id->av;
}

#endif /* CM_ALT_H */
