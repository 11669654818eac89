// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The steps that find this host's end: the modules, the device and the GID. */
#include <errno.h>
#include <unistd.h>

#include "check.h"

/* The most that the kernel's ioctl can carry */
static struct ibv_gid_entry gids[UINT16_MAX / sizeof(struct ibv_gid_entry)];

/* How well a GID entry fits the route, from worst to best */
enum fit { FITS_NOT, FITS_LOWER_INTERFACE, FITS_INTERFACE, FITS_SOURCE, FITS_SOURCE_BY_UDP };

static struct ibv_gid_entry best_gid;
static enum fit best_fit;

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

void check_modules(struct way *way, json_object *step)
{
	/* Stock has no version. */
	bool ours = exists("/sys/module/ib_cm/version");

	if (!exists("/sys/class/misc/rdma_cm")) {
		if (exists("/sys/module/ib_cm"))
			step_fails(step, "no_rdma_ucm", "rdma_ucm is not loaded");
		else
			step_fails(step, "no_cm", "ib_cm and rdma_ucm are not loaded");
		step_advises(step,
			     "Run `modprobe rdma_ucm`. Programs need it, and so does this check.");
	} else if (access(RDMA_CM_DEVICE, R_OK | W_OK)) {
		step_fails(step, "no_access", "cannot open " RDMA_CM_DEVICE ": %s",
			   strerror(errno));
		step_advises(step,
			     "Its mode should be 0666. A container must be given /dev/infiniband.");
	} else {
		set_text(step, "cm", ours ? "replacement" : "stock");
		step_passes(step, "rdma_ucm is loaded, on the %s ib_cm", text_of(step, "cm"));
	}
}

static bool is_wanted(const char *device, unsigned int port)
{
	return (!options.device || !strcmp(options.device, device)) &&
	       (!options.port || options.port == port);
}

/* Finds an InfiniBand port to reach a GID from. The GID's subnet counts most, then the state. */
bool find_port_for_gid(struct way *way, bool in_its_subnet)
{
	struct umad_device_node *devices = umad_get_ca_device_list();
	umad_port_t port;
	int best = 0;

	umad_sort_ca_device_list(&devices, 0);
	for (struct umad_device_node *device = devices; device; device = device->next) {
		for (int number = 1; !umad_get_port(device->ca_name, number, &port); number++) {
			bool near = !memcmp(&way->target.gid, &port.gid_prefix,
					    sizeof(port.gid_prefix));
			int rank = 1 + (port.state == PORT_ACTIVE) + 2 * near;

			if (rank > best && (near || !in_its_subnet) &&
			    is_wanted(port.ca_name, number) &&
			    strcmp(port.link_layer, "Ethernet")) {
				umad_release_port(&way->port);
				way->port = port;
				best = rank;
			} else {
				umad_release_port(&port);
			}
		}
	}
	umad_free_ca_device_list(devices);
	return best;
}

static enum fit fit_of(const struct way *way, const struct ibv_gid_entry *entry)
{
	char name[IF_NAMESIZE];

	/* An IPoIB interface belongs to the port that has its GID. */
	if (way->infiniband) {
		if (entry->gid_type != IBV_GID_TYPE_IB ||
		    memcmp(&entry->gid.global.interface_id, &way->interface.gid.s6_addr32[2],
			   sizeof(entry->gid.global.interface_id)))
			return FITS_NOT;
		return memcmp(&entry->gid, &way->interface.gid, sizeof(entry->gid)) ?
		       FITS_INTERFACE : FITS_SOURCE;
	}
	if (entry->ndev_ifindex != way->interface.index)
		return if_indextoname(entry->ndev_ifindex, name) &&
		       exists(cell("/sys/class/net/%s/lower_%s", way->interface.name, name)) ?
		       FITS_LOWER_INTERFACE : FITS_NOT;
	if (memcmp(&entry->gid, &way->source, sizeof(entry->gid)))
		return FITS_INTERFACE;
	return entry->gid_type == IBV_GID_TYPE_ROCE_V2 ? FITS_SOURCE_BY_UDP : FITS_SOURCE;
}

/* Makes @device the way's, if it has a GID that fits better than any so far. */
static void consider(struct way *way, struct ibv_device *device)
{
	struct ibv_context *verbs = ibv_open_device(device);
	ssize_t count = verbs ? ibv_query_gid_table(verbs, gids, COUNT(gids), 0) : 0;
	enum fit before = best_fit;

	for (ssize_t i = 0; i < count; i++) {
		enum fit fit = fit_of(way, &gids[i]);

		if (fit > best_fit) {
			best_fit = fit;
			best_gid = gids[i];
		}
	}
	if (best_fit > before) {
		if (way->verbs)
			ibv_close_device(way->verbs);
		way->verbs = verbs;
	} else if (verbs) {
		ibv_close_device(verbs);
	}
}

static struct ibv_device *device_named(struct ibv_device **devices, const char *name)
{
	for (; devices && *devices; devices++)
		if (!strcmp((*devices)->name, name))
			return *devices;
	return NULL;
}

/* Names the devices that the search could not look into. */
static void advise_of_unusable(struct ibv_device **devices, json_object *step)
{
	struct umad_device_node *known = umad_get_ca_device_list();

	for (struct umad_device_node *node = known; node; node = node->next) {
		struct ibv_device *device = device_named(devices, node->ca_name);
		struct ibv_context *verbs = device ? ibv_open_device(device) : NULL;

		if (verbs)
			ibv_close_device(verbs);
		else
			step_advises(step,
				     "libibverbs cannot open %s. If that is the device, install its provider (ibverbs-providers), and allow /dev/infiniband/uverbs*.",
				     shell_word(node->ca_name));
	}
	umad_free_ca_device_list(known);
	for (; devices && *devices; devices++)
		if ((*devices)->transport_type == IBV_TRANSPORT_IWARP)
			step_advises(step, "%s is an iWARP device, which this check is not for.",
				     shell_word((*devices)->name));
}

static void blame_interface(const struct way *way, struct ibv_device **devices, json_object *step)
{
	const char *interface;

	if (blame_down_interface(way, step))
		return;
	interface = shell_word(way->interface.name);
	step_fails(step, "no_device", "the route leaves by %s, which has no RDMA device",
		   interface);
	step_advises(step,
		     "`rdma link` lists the interfaces that have one. Use the peer's address on such a network, or run `ip route replace %s dev INTERFACE`.",
		     gid_text(&way->target.gid));
	step_advises(step, "If %s should have one, load its RDMA driver, as in `modprobe mlx5_ib`.",
		     interface);
	if (!way->infiniband)
		step_advises(step, "For soft-RoCE, run `rdma link add NAME type rxe netdev %s`.",
			     interface);
	advise_of_unusable(devices, step);
}

static bool find_device_by_route(struct way *way, struct ibv_device **devices, json_object *step)
{
	for (struct ibv_device **device = devices; device && *device; device++)
		if ((*device)->transport_type == IBV_TRANSPORT_IB)
			consider(way, *device);
	if (!way->verbs) {
		blame_interface(way, devices, step);
		return false;
	}
	if (umad_get_port(way->verbs->device->name, best_gid.port_num, &way->port))
		errx(STATUS_FAILED, "cannot read the port of %s",
		     escaped(way->verbs->device->name));
	if (is_wanted(way->port.ca_name, way->port.portnum))
		return true;
	step_fails(step, "other_device", "the route leads through %s", port_name(way));
	step_advises(step, "The route chooses the device: see `ip route get %s`.",
		     gid_text(&way->target.gid));
	return false;
}

static bool find_device_by_gid(struct way *way, struct ibv_device **devices, json_object *step)
{
	struct ibv_device *device;

	if (!find_port_for_gid(way, false)) {
		step_fails(step, "no_device", "there is no InfiniBand port%s",
			   options.device ? " of that name" : "");
		step_advises(step,
			     "`rdma link` lists the ports. Load the adapter's driver, as in `modprobe mlx5_ib`.");
		return false;
	}
	device = device_named(devices, way->port.ca_name);
	way->verbs = device ? ibv_open_device(device) : NULL;
	way->infiniband = true;
	return true;
}

void check_device(struct way *way, json_object *step)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	bool found = way->by_gid ? find_device_by_gid(way, devices, step) :
				   find_device_by_route(way, devices, step);

	if (devices)
		ibv_free_device_list(devices);
	if (!found)
		return;
	set_text(step, "device", way->port.ca_name);
	set_number(step, "port", way->port.portnum);
	set_text(step, "link_layer", way->infiniband ? "InfiniBand" : "Ethernet");
	step_passes(step, "%s, %s", port_name(way), way->infiniband ? "InfiniBand" : "RoCE");
}

static void blame_gid(const struct way *way, const char *gid, json_object *step)
{
	const char *interface = shell_word(way->interface.name);

	step_fails(step, "no_gid", "%s is not in the GID table of %s for %s", gid, port_name(way),
		   interface);
	if (way->infiniband) {
		step_advises(step,
			     "The subnet's prefix has changed. Run `ip link set %s down`, and then up.",
			     interface);
		return;
	}
	step_advises(step,
		     "If it is another interface's address, give the route one of this one's: `ip route replace %s dev %s src ADDRESS`.",
		     gid_text(&way->target.gid), interface);
	step_advises(step, "Or add it: `ip address add %s dev %s`.", gid, interface);
	step_advises(step,
		     "If %s has it, the table is full: remove addresses, and add this one anew.",
		     interface);
}

void check_gid(struct way *way, json_object *step)
{
	const union ibv_gid first = { .global = { way->port.gid_prefix, way->port.port_guid } };
	const char *gid;

	if (way->by_gid)
		memcpy(&way->source, &first, sizeof(way->source));
	gid = address_cell(way->infiniband && !way->by_gid ? &way->interface.gid : &way->source);
	set_text(step, "gid", gid);
	if (!way->by_gid && best_fit < FITS_SOURCE) {
		blame_gid(way, gid, step);
		return;
	}
	set_number(step, "gid_index", best_gid.gid_index);
	set_text(step, "gid_type", way->infiniband ? "InfiniBand" :
		 best_fit == FITS_SOURCE_BY_UDP ? "RoCE v2" : "RoCE v1");
	step_passes(step, "%s, %s, at index %u", gid, text_of(step, "gid_type"),
		    best_gid.gid_index);
}
