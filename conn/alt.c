// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What an id knows of alternate paths, and of its peer's LAPs. */
#include "alt.h"

#define CM_IN_LAP (CM_AWAITING_APR | CM_OWING_APR)

int cm_alt_create(struct cm_alt **alt)
{
	if (!*alt)
		*alt = kzalloc(sizeof(**alt), GFP_ATOMIC | __GFP_NOWARN);
	return *alt ? 0 : -ENOMEM;
}

/* For the path in a REQ. The caller frees @alt, also after a failure. */
int cm_alt_from_path(struct cm_alt **alt, struct cm_device *dev,
		     struct sa_path_rec *path, bool unsolicited)
{
	int ret = cm_alt_create(alt) ?:
		  cm_av_from_path(&(*alt)->av, dev, path, NULL, unsolicited);

	if (!ret)
		(*alt)->loaded = true;
	return ret;
}

void cm_alt_disown(struct cm_alt *alt)
{
	cm_av_disown(&alt->av);
	cm_av_disown(&alt->proposed);
	cm_av_disown(&alt->lap_source);
}

void cm_alt_release_paths(struct cm_alt *alt)
{
	cm_av_release(&alt->av);
	cm_av_release(&alt->proposed);
	cm_av_release(&alt->lap_source);
	alt->loaded = false;
}

void cm_alt_free(struct cm_alt *alt)
{
	if (!alt)
		return;
	cm_alt_release_paths(alt);
	while (alt->laps_got)
		kfree(alt->laps[--alt->laps_got].answer);
	kfree(alt);
}

/* Whoever gets a LAP loads its path into the QP before answering. */
struct cm_av *cm_alt_for_qp(struct cm_id *id)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	if (cm_state_in(id->state, CM_IN_LAP))
		return &id->alt->proposed;
	return id->alt && id->alt->loaded ? &id->alt->av : NULL;
}

bool cm_alt_is_source(const struct cm_id *id, const struct cm_rx *rx)
{
	return id->alt && (cm_av_is_source(&id->alt->av, rx->port, &rx->source) ||
			   (cm_state_in(id->state, CM_IN_LAP) &&
			    cm_av_is_source(&id->alt->proposed, rx->port, &rx->source)));
}

/* For the APR that ends the exchange, whoever sends it. */
void cm_alt_conclude(struct cm_id *id, enum ib_cm_apr_status status)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	if (status == IB_CM_APR_SUCCESS) {
		cm_av_move(&id->alt->av, &id->alt->proposed);
		id->alt->loaded = true;
		cm_peer_connected(id->alt->av.peer);
	} else {
		cm_av_release(&id->alt->proposed);
	}
}

/* The alternate path has become the primary. */
void cm_alt_migrate(struct cm_id *id)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	swap(id->av, id->alt->av);
	id->alt->loaded = false;
	cm_av_release(&id->alt->lap_source);
}

void cm_alt_remember_lap(struct cm_alt *alt, const struct ib_mad *lap)
{
	alt->tid = lap->mad_hdr.tid;
	kfree(alt->laps[CM_LAPS_REMEMBERED - 1].answer);
	memmove(alt->laps + 1, alt->laps, sizeof(alt->laps) - sizeof(*alt->laps));
	alt->laps[0] = (struct cm_lap){ .digest = cm_digest(lap) };
	if (alt->laps_got < CM_LAPS_REMEMBERED)
		alt->laps_got++;
}

/* The number of LAPs that have come since @lap first did, or -ENOENT. */
int cm_alt_lap_age(const struct cm_alt *alt, const struct ib_mad *lap)
{
	u32 digest = cm_digest(lap);
	int age;

	for (age = 0; alt && age < alt->laps_got; age++)
		if (alt->laps[age].digest == digest)
			return age;
	return -ENOENT;
}
