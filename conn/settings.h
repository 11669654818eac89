/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the operator's rules, or a command, have given an id. */
#ifndef CM_SETTINGS_H
#define CM_SETTINGS_H

#include "probe.h"
#include "base/policy.h"

/* A change of the rules gives these to connections that exist already. */
#define CM_LIVE_SETTINGS (BIT(CM_DISCONNECT_TIMEOUT) | BIT(CM_KEEPALIVE) | BIT(CM_DEAD_AFTER))

/**
 * struct cm_time_limit - a rule's limit on the exchange under way; for timer.c
 * @ms: The limit, or 0.
 * @since: When the exchange began.
 * @own_interval: The connection's interval between sends, which the limit displaces.
 */
struct cm_time_limit {
	u32 ms;
	u32 since;
	u32 own_interval;
};

/* Made when it is first needed, guarded by the id's lock, and freed with the id */
struct cm_id_policy {
	struct cm_id *id;
	struct cm_settings settings;
	struct cm_time_limit limit;
	struct cm_probe probe;
};

static inline bool cm_id_has_setting(const struct cm_id *id, enum cm_setting setting)
{
	return id->policy && id->policy->settings.given & BIT(setting);
}

static inline u32 cm_id_setting(const struct cm_id *id, enum cm_setting setting, u32 otherwise)
{
	return cm_id_has_setting(id, setting) ? id->policy->settings.value[setting] : otherwise;
}

/* Under RCU */
u32 cm_request_settings(const struct cm_av *av, const struct ib_mad *request, bool received,
			struct cm_settings *settings);
void cm_id_live_settings(const struct cm_id *id, struct cm_settings *settings);

/* For the step */
void cm_id_take_settings(struct cm_id *id, const struct cm_settings *settings,
			 const struct ib_mad *request);
void cm_id_change_settings(struct cm_id *id, const struct cm_settings *live);

#endif /* CM_SETTINGS_H */
