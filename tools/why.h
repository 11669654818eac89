/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The parts of ibcm why. */
#ifndef WHY_H
#define WHY_H

#include "ibcm.h"

#define ISER_PORT		3260
#define NVME_PORT		4420
#define NVME_DISCOVERY_PORT	8009
#define NFS_PORT		20049

/* causes.c: these add "cause", "explanation" and "check". */
void explain(json_object *failure);
bool explain_port(json_object *port);
void check_cause(const char *typed);

/* sentence.c */
void set_sentence(json_object *row, const char *name, const char *pattern);

/* evidence.c */
void add_refusal_text(json_object *failure);
void add_listening(json_object *failure);
void add_own_faults(json_object *failure);
bool is_for_another_gid(json_object *failure);
bool has_port(json_object *failure, unsigned int port);

/* loops.c */
void add_endings(json_object *failures);

#endif /* WHY_H */
