// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Netlink sockets, of any protocol. */
#include <errno.h>

#include "ibcm.h"

/* Returns NULL if the kernel lacks the protocol. */
struct mnl_socket *netlink_open(int protocol)
{
	struct mnl_socket *socket = mnl_socket_open(protocol);

	if (socket && mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID))
		err(STATUS_FAILED, "cannot bind a netlink socket");
	return socket;
}

/*
 * Sends a request, and passes on the answers up to the last. Returns 0 or an
 * errno. mnl_cb_run() will not do: it abandons a dump that was interrupted.
 */
int netlink_ask(struct mnl_socket *socket, struct nlmsghdr *request,
		message_fn each, void *context)
{
	struct nlmsghdr *answers = need(malloc(NETLINK_BUFFER_SIZE));
	int error = -1;

	request->nlmsg_flags |= NLM_F_REQUEST | NLM_F_ACK;
	if (mnl_socket_sendto(socket, request, request->nlmsg_len) < 0)
		error = errno;
	while (error < 0) {
		int length = mnl_socket_recvfrom(socket, answers, NETLINK_BUFFER_SIZE);

		if (length < 0)
			error = errno;
		for (struct nlmsghdr *message = answers; mnl_nlmsg_ok(message, length);
		     message = mnl_nlmsg_next(message, &length))
			if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR)
				error = -*(int *)mnl_nlmsg_get_payload(message);
			else
				each(message, context);
	}
	free(answers);
	return error;
}
