// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A kernel consumer that shares a service ID with the processes of
 * ../named_service.c: on every adapter it takes the requests for its name.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <rdma/ib_cm_ext.h>

#define NAME_SIZE 16

static unsigned long long service_id = 0x4242;
module_param(service_id, ullong, 0444);
MODULE_PARM_DESC(service_id, "The service ID to share");

static char name[NAME_SIZE + 1] = "kernel";
module_param_string(name, name, sizeof(name), 0444);
MODULE_PARM_DESC(name, "The name that requests must start with");

static struct ib_client client;

/* Says who it is in a REJ, and so keeps no connection to clean up. */
static int handle_request(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	char answer[64] = "";
	int mask;

	if (event->event != IB_CM_REQ_RECEIVED)
		return -EOPNOTSUPP;

	if (!ib_cm_init_qp_attr(id, &attr, &mask) &&
	    attr.ah_attr.type == RDMA_AH_ATTR_TYPE_ROCE)
		pr_info_ratelimited("request for %.*s through %pM\n", NAME_SIZE,
				    (char *)event->private_data,
				    attr.ah_attr.roce.dmac);

	snprintf(answer, sizeof(answer), "%s in a module", name);
	ib_send_cm_rej(id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, answer,
		       sizeof(answer));
	/* Any result but 0 has the CM destroy the request's id. */
	return 1;
}

static int add_device(struct ib_device *device)
{
	struct ib_cm_private_data_compare compare = {};
	struct ib_cm_id *id;
	int err;

	id = ib_create_cm_id(device, handle_request, NULL);
	if (IS_ERR(id))
		return PTR_ERR(id);

	memcpy(compare.data, name, strlen(name));
	memset(compare.mask, 0xff, NAME_SIZE);
	err = ib_cm_listen_match(id, cpu_to_be64(service_id), 0, &compare);
	if (err) {
		pr_err("cannot listen on %s: %d\n", dev_name(&device->dev), err);
		ib_destroy_cm_id(id);
		return err;
	}
	ib_set_client_data(device, &client, id);
	return 0;
}

static void remove_device(struct ib_device *device, void *id)
{
	ib_destroy_cm_id(id);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
};

module_driver(client, ib_register_client, ib_unregister_client);

MODULE_DESCRIPTION("Example of a listen that compares private data");
MODULE_LICENSE("Dual BSD/GPL");
