# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

include $(src)/cm_objects.mk

obj-m += ib_cm.o
ib_cm-y := cm.o base/clock.o compat/exports.o compat/sysfs.o $(CM_OBJECTS)

obj-m += ib_ucm.o
ib_ucm-y := ucm.o $(addprefix ucm/,cmd.o event.o handle.o id.o limits.o \
	migrate.o path.o send.o service.o user.o user_event.o)

ccflags-y := $(call cm_flags,$(src)) -I$(obj)

# The kernel's configuration is not read for "make clean".
ifdef CONFIG_MODULES
include $(src)/compat/build.mk
endif
clean-files := compat/probed
