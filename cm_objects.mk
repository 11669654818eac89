# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# What ib_cm.ko shares with the KUnit module, which has a clock of its own.

CM_OBJECTS := cm_ext.o \
	$(addprefix exchange/,connect.o handshake.o recv.o) \
	$(addprefix conn/,alt.o crossing.o decode.o encode.o event.o id.o \
		listen.o path.o qp.o step.o timer.o) \
	$(addprefix mad/,address.o av.o handle.o park.o peer.o port.o \
		reply.o route.o seen.o send.o) \
	$(addprefix base/,limits.o match.o names.o retry.o state.o work.o) \
	$(addprefix diag/,failures.o monitor.o netlink.o netlink_ids.o \
		netlink_ports.o snapshot.o stats.o)

# $(1) is the top of the source tree.
cm_flags = -I$(1) -I$(1)/include -idirafter $(1)/compat/include \
	-include $(1)/compat/compat.h
