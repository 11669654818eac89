# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# What ib_cm.ko shares with the KUnit module, which has a clock of its own.

CM_OBJECTS := cm_address.o cm_alt.o cm_av.o cm_connect.o cm_crossing.o \
	cm_decode.o cm_encode.o cm_event.o cm_ext.o cm_handle.o \
	cm_handshake.o cm_id.o cm_limits.o cm_listen.o cm_match.o cm_park.o \
	cm_path.o cm_peer.o cm_port.o cm_qp.o cm_record.o cm_recv.o \
	cm_reply.o cm_retry.o cm_route.o cm_send.o cm_state.o cm_stats.o \
	cm_step.o cm_timer.o cm_work.o \
	cm_failures.o cm_monitor.o cm_netlink.o cm_netlink_ids.o \
	cm_netlink_ports.o cm_view.o

# $(1) is the top of the source tree.
cm_flags = -I$(1) -I$(1)/include -idirafter $(1)/compat/include \
	-include $(1)/compat/compat.h
