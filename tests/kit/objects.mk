# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

KIT_OBJECTS := checks.o ends.o exchanges.o fields.o packets.o ports.o transcript.o
