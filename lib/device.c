// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An open device: the commands written to it, and how long it and its ids last. */

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

/* The id has one reference, and is on no list. */
struct ibcm_id *ibcm_id_alloc(struct ib_cm_device *device, void *context)
{
	struct ibcm_id *id = calloc(1, sizeof(*id));

	if (!id)
		return NULL;

	id->id.device = device;
	id->id.context = context;
	atomic_init(&id->refs, 1);
	pthread_mutex_init(&id->lock, NULL);
	pthread_cond_init(&id->acked, NULL);
	return id;
}

void ibcm_id_put(struct ibcm_id *id)
{
	if (--id->refs)
		return;
	pthread_cond_destroy(&id->acked);
	pthread_mutex_destroy(&id->lock);
	free(id);
}

static void free_device(struct ibcm_device *device)
{
	struct ibcm_id *id;

	while ((id = LIST_FIRST(&device->ids))) {
		LIST_REMOVE(id, link);
		ibcm_id_put(id);
	}
	if (device->owns_context)
		ibv_close_device(device->device.device_context);
	pthread_mutex_destroy(&device->lock);
	free(device);
}

static void close_fd(struct ibcm_device *device)
{
	if (device->has_fd)
		close(device->device.fd);
	device->has_fd = false;
}

/* Takes one from @count, and lets go of whatever a closed device then no longer needs. */
static void let_go(struct ibcm_device *device, unsigned int *count)
{
	int error = errno;
	bool last;

	IBCM_NO_CANCEL();
	pthread_mutex_lock(&device->lock);
	--*count;
	if (device->closed && !device->calls)
		close_fd(device);
	last = device->closed && !device->calls && !device->events;
	pthread_mutex_unlock(&device->lock);
	if (last)
		free_device(device);
	errno = error;
}

/* Fails with ENODEV once the device is closed. */
int ibcm_enter(struct ibcm_device *device)
{
	bool closed;

	pthread_mutex_lock(&device->lock);
	closed = device->closed;
	device->calls += !closed;
	pthread_mutex_unlock(&device->lock);
	return closed ? ibcm_fail(ENODEV) : 0;
}

void ibcm_leave(struct ibcm_device *device)
{
	let_go(device, &device->calls);
}

void ibcm_count_ack(struct ibcm_device *device)
{
	let_go(device, &device->events);
}

int ibcm_write(struct ibcm_device *device, uint32_t command, const void *body,
	       size_t body_size, size_t response_size)
{
	struct {
		struct ib_ucm_cmd_hdr header;
		struct ib_ucm_listen_match largest_body;
	} message;
	ssize_t size = sizeof(message.header) + body_size;
	ssize_t written;

	message.header.cmd = command;
	message.header.in = body_size;
	message.header.out = response_size;
	memcpy(&message.largest_body, body, body_size);

	written = write(device->device.fd, &message, size);
	if (written == size)
		return 0;
	return written < 0 ? -1 : ibcm_fail(ENODATA);
}

int ibcm_call(struct ib_cm_device *device, uint32_t command, const void *body,
	      size_t body_size, size_t response_size)
{
	int ret;

	IBCM_NO_CANCEL();
	if (ibcm_enter(ibcm_device_of(device)))
		return -1;
	ret = ibcm_write(ibcm_device_of(device), command, body, body_size, response_size);
	ibcm_leave(ibcm_device_of(device));
	return ret;
}

int ib_cm_query_extensions(struct ib_cm_device *device, uint64_t *extensions)
{
	struct ib_ucm_query_extensions_resp resp = {};
	struct ib_ucm_query_extensions cmd = {
		.response = ibcm_address(&resp),
	};

	/* A kernel from before the extensions does not know the command. */
	if (IBCM_COMMAND(device, QUERY_EXTENSIONS, &cmd, sizeof(resp)) &&
	    errno != EINVAL)
		return -1;

	*extensions = resp.extensions;
	return 0;
}

/* The adapter's name is all that the library takes from the context. */
struct ib_cm_device *ib_cm_open_device(struct ibv_context *device_context)
{
	struct ibcm_device *device;

	IBCM_NO_CANCEL();
	if (!device_context) {
		errno = EINVAL;
		return NULL;
	}
	device = calloc(1, sizeof(*device));
	if (!device)
		return NULL;

	pthread_mutex_init(&device->lock, NULL);
	device->opener = getpid();
	device->device.device_context = device_context;
	device->device.fd = ibcm_open_node(device_context->device->name);
	device->has_fd = device->device.fd >= 0;
	if (device->has_fd && !ib_cm_query_extensions(&device->device, &device->extensions))
		return &device->device;

	ibcm_enter(device);
	device->closed = true;
	ibcm_leave(device);
	return NULL;
}

static struct ib_cm_device *open_with_verbs(struct ibv_device *adapter)
{
	struct ibv_context *verbs = ibv_open_device(adapter);
	struct ib_cm_device *device = verbs ? ib_cm_open_device(verbs) : NULL;
	int error = errno;

	if (device)
		ibcm_device_of(device)->owns_context = true;
	else if (verbs)
		ibv_close_device(verbs);
	errno = error;
	return device;
}

struct ib_cm_device *ib_cm_open_device_by_name(const char *name)
{
	struct ib_cm_device *device = NULL;
	struct ibv_device **adapters;
	int error = ENODEV;

	IBCM_NO_CANCEL();
	adapters = ibv_get_device_list(NULL);
	for (int i = 0; adapters && adapters[i] && !device && error == ENODEV; i++) {
		if (name && strcmp(adapters[i]->name, name))
			continue;
		device = open_with_verbs(adapters[i]);
		error = errno;
	}
	if (adapters)
		ibv_free_device_list(adapters);
	errno = error;
	return device;
}

int ib_cm_shutdown_device(struct ib_cm_device *device)
{
	struct ib_ucm_flags cmd = {};

	return ibcm_require(device, IB_UCM_EXT_SHUTDOWN) ?: IBCM_COMMAND(device, SHUTDOWN, &cmd, 0);
}

void ib_cm_close_device(struct ib_cm_device *cm_device)
{
	struct ibcm_device *device = ibcm_device_of(cm_device);

	IBCM_NO_CANCEL();
	/* In a forked child, the lock and the calls under way may be the parent's threads'. */
	if (device->opener != getpid()) {
		close_fd(device);
		return;
	}
	if (ibcm_enter(device))
		return;
	ib_cm_shutdown_device(cm_device);

	pthread_mutex_lock(&device->lock);
	device->closed = true;
	pthread_mutex_unlock(&device->lock);
	ibcm_leave(device);
}
