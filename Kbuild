# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

include $(src)/cm_objects.mk

obj-m += ib_cm.o
ib_cm-y := cm.o cm_clock.o compat/mra.o $(CM_OBJECTS)

obj-m += ib_ucm.o
ib_ucm-y := ucm.o ucm_cmd.o ucm_event.o ucm_id.o ucm_limits.o ucm_path.o \
	    ucm_record.o ucm_send.o ucm_service.o

ccflags-y := $(call cm_flags,$(src))

kernel-symvers := $(objtree)/Module.symvers
$(obj)/cm.o $(obj)/compat/mra.o: private genksyms = \
	$(src)/compat/stock-symvers $(kernel-symvers)

# The kernel's configuration is not read for "make clean".
ifdef CONFIG_MODULES
obstacle := $(shell $(src)/compat/check-kernel $(kernel-symvers))
$(if $(obstacle),$(error Cannot replace the ib_cm of Linux $(KERNELRELEASE): $(obstacle)))
endif
