# What is built once for each MPI: the logging library and the shim that `mpelog run` preloads.
MPI_IDENTITY := $(shell MPICC='$(MPICC)' sh tools/build/identify-mpi.sh)
MPI_NAME := $(or $(word 1,$(MPI_IDENTITY)),none)
MPI_VERSION := $(word 2,$(MPI_IDENTITY))
MPI_BUILD := $(BUILD)/$(MPI_NAME)-$(MPI_VERSION)-$(word 3,$(MPI_IDENTITY))$(VARIANT)
STAGE := $(MPI_BUILD)/stage

MPI_SOURCE_FLAGS := -DMPELOG_MPI_NAME='"$(MPI_NAME)"'
MPI_COMPILE = $(MPICC) $(COMPILE_FLAGS) $(MPI_SOURCE_FLAGS) -MMD -MP -c $< -o $@

GENERATED := $(MPI_BUILD)/generated
# For MPE_LOG_FORMAT. These need only zlib and libc.
LIBRARY_EXPORTERS := alog clog2 colors edges export lanes numbered stream
LOGGING_OBJECTS := $(call common_objects,$(RECORDING_FOLDERS) src/api src/api/caliper) \
    $(LIBRARY_EXPORTERS:%=$(COMMON)/src/convert/%.o)
LIBRARY_OBJECTS := $(LOGGING_OBJECTS) \
    $(patsubst %.c,$(MPI_BUILD)/%.o,$(call sources_in,src/mpi src/api/with_mpi wrappers)) \
    $(GENERATED)/wrappers.o $(COMMON)/tools/build/library_mark.o

LIBRARY := $(MPI_BUILD)/libmpelog-$(MPI_NAME)
SHIM := $(MPI_BUILD)/preload-$(MPI_NAME).so
MERGER := $(MPI_BUILD)/mpelog-merge
MPI_FILES := $(LIBRARY).so.$(ABI) $(LIBRARY).a $(COMMON)/tools/build/anchor.o \
    $(if $(IS_PORTED),$(SHIM)) $(MERGER) $(MPI_BUILD)/mpi-soname

INSTALL_TREE := COMMON='$(COMMON)' MPI_BUILD='$(MPI_BUILD)' MPI_NAME=$(MPI_NAME) \
    MPICC='$(MPICC)' VERSION=$(VERSION) ABI=$(ABI) sh tools/build/install.sh
install_into = $(INSTALL_TREE) '$(1)' ''

.PHONY: library
library: $(MPI_FILES)

$(MPI_BUILD)/flags: always
ifeq ($(MPI_IDENTITY),)
	@echo "'$(MPICC)' cannot compile mpi.h: run 'make setup', or set MPICC to your MPI's compiler." >&2
	@exit 1
endif
	$(call remember,$(COMPILE_FLAGS) $(LINK_FLAGS))

$(MPI_BUILD)/members: always
	$(call remember,$(LIBRARY_OBJECTS))

$(MPI_BUILD)/%.o: %.c $(MPI_BUILD)/flags
	$(call step,MPICC) $(MPI_COMPILE)

$(GENERATED)/wrappers.c: $(wildcard wrappers/*.py wrappers/*.txt) $(MPI_BUILD)/flags
	$(call step,GEN) $(PYTHON) -B wrappers/generate.py --mpicc '$(MPICC)' --output $(@D) && touch $@

$(GENERATED)/wrappers.o: $(GENERATED)/wrappers.c
	$(call step,MPICC) $(MPI_COMPILE)

$(LIBRARY).whole.o: $(LIBRARY_OBJECTS) $(MPI_BUILD)/members tools/build/library.map

# Never unloaded, because threads and MPI itself keep pointers to its callbacks.
$(LIBRARY).so.$(ABI): $(LIBRARY).whole.o
	$(call link_shared,$(MPICC),tools/build/library.map) -Wl,-z,nodelete

$(MERGER): $(MPI_BUILD)/tools/mpelog-merge/main.o $(MPI_BUILD)/src/mpi/network.o $(COMMON)/internal.a
	$(call step,LINK) $(MPICC) $(LINK_FLAGS) $^ $(TOOL_LIBS) -o $@

$(MPI_BUILD)/mpi-soname: tools/build/mpi-soname.sh $(MPI_BUILD)/flags
	$(call step,PROBE) MPICC='$(MPICC)' sh $< $@.probe >$@

# The generator writes names.txt along with wrappers.c.
$(GENERATED)/entries.inc: tools/preload/entries.sh $(GENERATED)/wrappers.c
	$(call step,GEN) sh $< $(@D)/names.txt >$@

$(GENERATED)/trampolines.o: tools/preload/trampolines.S $(GENERATED)/entries.inc
	$(call step,AS) $(CC) -I$(@D) -c $< -o $@

$(SHIM:.so=.whole.o): $(GENERATED)/trampolines.o $(call common_objects,tools/preload) \
    $(COMMON)/src/base/own_stack.o tools/preload/shim.map

$(SHIM): $(SHIM:.so=.whole.o)
	$(call link_shared,$(CC),tools/preload/shim.map)

-include $(wildcard $(MPI_BUILD)/*/*.d $(MPI_BUILD)/*/*/*.d $(MPI_BUILD)/*/*/*/*.d)
