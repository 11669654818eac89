# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Fits the modules to a kernel and its RDMA stack. Kbuild reads this when it compiles,
# and again when it runs modpost.

compat := $(src)/compat
cm_objects := $(addprefix $(obj)/,$(ib_cm-y) $(ib_ucm-y))

# The folder with the headers and symbol versions of a vendor's stack, or nothing
ifeq ($(origin OFA_DIR),undefined)
OFA_DIR := $(shell $(compat)/rdma-stack $(KERNELRELEASE))
endif
stack_symvers := $(or $(OFA_DIR),$(objtree))/Module.symvers

ifneq ($(OFA_DIR),)
NOSTDINC_FLAGS += -I$(OFA_DIR)/include -I$(OFA_DIR)/include/uapi
ccflags-y := -include $(OFA_DIR)/include/linux/compat-2.6.h $(ccflags-y)
override KBUILD_EXTRA_SYMBOLS += $(stack_symvers)
endif

obstacle := $(shell $(compat)/check-kernel $(stack_symvers))
$(if $(obstacle),$(error Cannot replace the ib_cm of Linux $(KERNELRELEASE): $(obstacle)))

# Each probe is a target, so make runs them in parallel and keeps their answers. With
# this in their commands, all is built again for another kernel or stack.
stack_id := $(KERNELRELEASE) $(shell cksum <$(stack_symvers))
probes := $(shell sed -n 's/^.ifdef PROBE_//p' $(compat)/probes.c)
answers := $(probes:%=compat/probed/%)
targets += $(answers) compat/probed/has.h

quiet_cmd_probe = PROBE   $*
      cmd_probe = mkdir -p $(@D); : $(stack_id); \
	if $(CC) $(c_flags) -DCM_COMPAT_H -DPROBE_$* -fsyntax-only $< 2>$@.log; \
	then echo 1; else echo 0; fi >$@

$(addprefix $(obj)/,$(answers)): $(obj)/compat/probed/%: $(compat)/probes.c FORCE
	$(call if_changed,probe)

quiet_cmd_answers = GEN     $@
      cmd_answers = $(compat)/write-answers $(@D) $(objtree)/Module.symvers $(probes) >$@

$(obj)/compat/probed/has.h: $(addprefix $(obj)/,$(answers)) FORCE
	$(call if_changed,answers)

$(cm_objects): $(obj)/compat/probed/has.h

# Both genksyms and gendwarfksyms print what this variable runs.
$(obj)/cm.o $(obj)/compat/exports.o: private cmd_gensymtypes_c += \
	| $(compat)/stock-symvers $(stack_symvers)

__modpost: cmd_modpost += || exit; $(compat)/check-symvers $(stack_symvers) \
	$(KBUILD_EXTMOD)/Module.symvers
