/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * ib_ucm: the CM for user space. Each file calls only those below it.
 *
 *   ucm.c		the device nodes and their open files
 *   cmd.c		decodes a write; the commands that send nothing
 *   send.c		the commands that send a message
 *   migrate.c		moves an id to another file
 *   id.c		the life of an id
 *   event.c		the event queue
 *   handle.c		an id's memory and handle
 *   user_event.c	an event as user space sees it
 *   path.c		a user's path record as the CM needs it
 *   service.c		who may use which service IDs and masks
 *   user.c		a file's opener, and what each user holds
 *   limits.c		the limits on users
 *
 * Lock order: ucm_device.files_lock, ucm_file.cmd_lock, then either
 * ucm_device.shares_lock or ucm_file.queue_lock. Two files are locked in the
 * order of their addresses. CM handlers take only queue_lock, so a cm_id can
 * be destroyed under cmd_lock. No lock is held across a page fault, since a
 * user can make one last for ever, and that must not hold up the removal of
 * a device.
 */
#ifndef UCM_H
#define UCM_H

#include <linux/cdev.h>
#include <linux/device.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <rdma/ib_cm_ext.h>
#include <uapi/rdma/ib_user_cm.h>

struct ucm_mask;

enum ucm_limit {
	UCM_MAX_IDS,
	UCM_MAX_BACKLOG,
	UCM_MAX_ID_EVENTS,
	UCM_MAX_USER_IDS,
	UCM_MAX_USER_REQUESTS,
	UCM_MAX_USER_MASKS,
	UCM_MAX_SHARED_MASKS,
	UCM_LIMITS
};

struct ucm_device {
	struct device dev;
	struct cdev cdev;
	int index;
	__be64 guid;
	atomic_long_t limits_hit[UCM_LIMITS];

	struct mutex files_lock;	/* ibdev, files */
	struct ib_device *ibdev;	/* NULL once removed */
	struct list_head files;

	struct mutex shares_lock;	/* masks, users */
	struct list_head masks;		/* those unprivileged listens use */
	struct list_head users;
};

enum ucm_request_side {
	UCM_NO_REQUEST,
	UCM_REQUEST_SENT,
	UCM_REQUEST_RECEIVED,
	UCM_REQUEST_SIDES
};

/* A user without CAP_NET_ADMIN, on one device */
struct ucm_user {
	struct list_head node;
	kuid_t uid;
	unsigned int files;
	atomic_t ids;
	atomic_t requests[UCM_REQUEST_SIDES];	/* those that are unfinished */
};

struct ucm_file {
	struct file *filp;
	struct ucm_device *device;
	struct list_head device_node;
	refcount_t refs;		/* the open, and each id of this origin */
	struct ucm_user *user;		/* NULL if the opener is privileged */
	struct net *net;		/* the opener's */
	struct mem_cgroup *memcg;	/* the opener's; pays for events */
	atomic_t id_count;		/* unfetched requests included */

	/* Held over every CM call. A visible id is freed only under it. */
	struct mutex cmd_lock;
	struct ib_device *ibdev;	/* NULL once shut; set under both locks */

	spinlock_t queue_lock;		/* the lists here and in the ids */
	struct list_head ids;		/* the visible ones */
	struct list_head queue;		/* events that can be fetched */
	struct list_head abandoned;	/* requests that never will be */
	wait_queue_head_t wait;
	struct work_struct reaper;	/* destroys the abandoned */
	struct rcu_head rcu;
};

/*
 * An id made by CREATE_ID goes from NEW to OPEN. One made by a request goes
 * from UNFETCHED either to ABANDONED, or through ANONYMOUS to OPEN.
 */
enum ucm_id_stage {
	UCM_ID_NEW,
	UCM_ID_UNFETCHED,	/* its request is in the queue */
	UCM_ID_ABANDONED,	/* the peer or the listener left first */
	/* From here on the handle is visible to commands. */
	UCM_ID_ANONYMOUS,	/* no uid yet, so its events are held back */
	UCM_ID_OPEN,
};

struct ucm_id {
	/* It changes under both locks of both files. See ucm_id_lock_queue(). */
	struct ucm_file *file;
	/* Held. Its user and namespace are those of any file that the id moves to. */
	struct ucm_file *origin;
	u32 handle;

	/* Under cmd_lock, once visible */
	struct ib_cm_id *cm_id;		/* NULL once the file is shut */
	__be64 service_mask;
	struct ucm_mask *mask_share;
	bool unanswered;		/* a request made it, and has had no answer */

	/* Under queue_lock */
	enum ucm_id_stage stage;
	u64 uid;
	struct list_head node;		/* in ids, requests or abandoned */
	struct list_head events;	/* undelivered, queued or held */
	unsigned int event_count;
	u32 events_reported;
	struct ucm_id *listener;	/* while UNFETCHED */
	struct list_head requests;	/* a listener's UNFETCHED ids */
	unsigned int request_count;
	unsigned int backlog;		/* 0 if none is set */
	enum ucm_request_side side;	/* how its user's requests count it */

	struct rcu_head rcu;
};

/* The RTU's private data is the most that any message has of data and info. */
#define UCM_PAYLOAD_SIZE IB_CM_RTU_PRIVATE_DATA_SIZE

struct ucm_user_event {
	struct ib_ucm_take_event_resp resp;
	u8 data_len;
	u8 payload[UCM_PAYLOAD_SIZE];	/* the data, then the info */
};

struct ucm_path {
	struct sa_path_rec rec;
	const struct ib_gid_attr *sgid_attr;
};

union ucm_cmd {
	struct ib_ucm_create_id create_id;
	struct ib_ucm_destroy_id destroy_id;
	struct ib_ucm_attr_id attr_id;
	struct ib_ucm_init_qp_attr init_qp_attr;
	struct ib_ucm_listen listen;
	struct ib_ucm_listen_match listen_match;
	struct ib_ucm_query_extensions query_extensions;
	struct ib_ucm_flags flags;
	struct ib_ucm_set_uid set_uid;
	struct ib_ucm_set_backlog set_backlog;
	struct ib_ucm_migrate_id migrate_id;
	struct ib_ucm_notify notify;
	struct ib_ucm_req req;
	struct ib_ucm_rep rep;
	struct ib_ucm_private_data private_data;
	struct ib_ucm_info info;
	struct ib_ucm_mra mra;
	struct ib_ucm_lap lap;
	struct ib_ucm_sidr_req sidr_req;
	struct ib_ucm_sidr_rep sidr_rep;
	struct ib_ucm_event_get event_get;
};

/* cmd.c */
ssize_t ucm_write(struct file *filp, const char __user *buf, size_t len,
		  loff_t *pos);

/* send.c */
int ucm_send_req(struct ucm_file *file, const union ucm_cmd *cmd);
int ucm_send_rep(struct ucm_file *file, const union ucm_cmd *cmd);
int ucm_send_rtu(struct ucm_file *file, const union ucm_cmd *cmd);
int ucm_send_dreq(struct ucm_file *file, const union ucm_cmd *cmd);
int ucm_send_drep(struct ucm_file *file, const union ucm_cmd *cmd);
int ucm_send_rej(struct ucm_file *file, const union ucm_cmd *cmd);
int ucm_send_mra(struct ucm_file *file, const union ucm_cmd *cmd);
int ucm_send_lap(struct ucm_file *file, const union ucm_cmd *cmd);
int ucm_send_apr(struct ucm_file *file, const union ucm_cmd *cmd);
int ucm_send_sidr_req(struct ucm_file *file, const union ucm_cmd *cmd);
int ucm_send_sidr_rep(struct ucm_file *file, const union ucm_cmd *cmd);

/* migrate.c */
int ucm_migrate_id(struct ucm_file *file, const union ucm_cmd *cmd);

/* handle.c */
struct ucm_id *ucm_id_alloc(struct ucm_file *origin, gfp_t gfp);
int ucm_id_place(struct ucm_id *id, struct ucm_file *file);
void ucm_id_free(struct ucm_id *id);
void ucm_id_publish(struct ucm_id *id, enum ucm_id_stage stage);
struct ucm_id *ucm_id_find(struct ucm_file *file, u32 handle);
struct ucm_id *ucm_id_lock(struct ucm_file *file, u32 handle);
void ucm_id_unlock(struct ucm_id *id);
struct ucm_file *ucm_id_lock_queue(struct ucm_id *id) __acquires(&id->file->queue_lock);
int ucm_id_explain(const struct ucm_id *id, int err);

/* id.c */
int ucm_id_open(struct ucm_id *id, u64 uid);
int ucm_id_destroy(struct ucm_file *file, u32 handle, u32 *events_reported);
void ucm_ids_init(struct ucm_file *file);
void ucm_ids_shut(struct ucm_file *file);
void ucm_ids_free(struct ucm_file *file);

/* event.c */
int ucm_event_handler(struct ib_cm_id *cm_id, const struct ib_cm_event *event);
int ucm_event_get(struct ucm_file *file, const union ucm_cmd *cmd);
int ucm_event_take(struct ucm_file *file, const union ucm_cmd *cmd);
int ucm_event_wait(struct ucm_file *file, const union ucm_cmd *cmd);
__poll_t ucm_poll(struct file *filp, struct poll_table_struct *wait);
int ucm_events_admit(struct ucm_id *id);
void ucm_events_set_uid(struct ucm_id *id, u64 uid);
void ucm_events_move(struct ucm_id *id, struct ucm_file *to);
void ucm_events_discard(struct ucm_id *id);

/* user.c */
struct ucm_file *ucm_file_alloc(struct ucm_device *device);
void ucm_file_put(struct ucm_file *file);
kuid_t ucm_file_claimant(const struct ucm_file *file);
bool ucm_requests_are_full(const struct ucm_file *file, enum ucm_request_side side);
void ucm_requests_recount(struct ucm_id *id, enum ib_cm_state state);

/* limits.c */
extern const struct attribute_group ucm_limits_group;
bool ucm_limit_hit(struct ucm_device *device, enum ucm_limit limit,
		   unsigned int used);

/* user_event.c */
void ucm_user_event_fill(struct ucm_user_event *user,
			 const struct ib_cm_event *event);

/* path.c */
int ucm_path_get(struct ucm_file *file, const struct ib_user_path_rec *user,
		 struct ucm_path *path);
int ucm_path_get_announced(struct ucm_file *file, const struct ib_user_path_rec *user,
			   struct ucm_path *path);
void ucm_path_put(struct ucm_path *path);
bool ucm_gid_is_visible(const struct ucm_file *file,
			const struct ib_gid_attr *attr);

/* service.c */
int ucm_service_may_request(__be64 service_id);
int ucm_service_may_listen(struct ucm_file *file, __be64 service_id, __be64 service_mask);
int ucm_service_listen(struct ucm_id *id, __be64 service_id,
		       __be64 service_mask,
		       const struct ib_cm_private_data_compare *compare);
void ucm_service_release(struct ucm_id *id);

#define UCM_EXACT_MASK cpu_to_be64(U64_MAX)

#endif /* UCM_H */
