# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# What ib_cm.ko shares with the KUnit module, which has a clock of its own.

CM_OBJECTS := cm_device.o cm_ext.o \
	$(addprefix exchange/,accept.o connect.o handshake.o keepalive.o lap.o \
		operator.o receive.o rivals.o) \
	$(addprefix conn/,alt.o claim.o classify.o crossing.o decode.o encode.o event.o \
		held.o id.o learn.o lifetime.o listen.o offer.o pace.o path.o \
		probe.o qp.o settings.o step.o timeout.o timer.o turns.o) \
	$(addprefix mad/,address.o av.o drain.o handle.o outbox.o park.o \
		peer.o port.o pulse.o reply.o route.o rx.o seen.o send.o) \
	$(addprefix base/,limits.o match.o names.o policy.o retry.o rules.o \
		state.o window.o work.o) \
	$(addprefix diag/,capture.o failures.o history.o icm.o monitor.o netlink.o \
		netlink_control.o netlink_ids.o netlink_ports.o netlink_rules.o relay.o \
		report.o snapshot.o)

# $(1) is the top of the source tree.
cm_flags = -std=gnu11 -I$(1) -I$(1)/include -idirafter $(1)/compat/include \
	-include $(1)/compat/compat.h
