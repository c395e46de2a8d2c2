# What needs no MPI: the tool, the reader library, and objects that every MPI's library shares.
OBJCOPY ?= objcopy
NM ?= nm
OTF2_CONFIG ?= otf2-config
ABI := 0

VARIANT := $(if $(SANITIZE),-sanitized)
COMMON := $(BUILD)/common$(VARIANT)

SOURCE_FLAGS := -std=c11 -D_GNU_SOURCE -Iinclude -Isrc -I. -DMPELOG_VERSION='"$(VERSION)"' \
    -Wall -Wextra $(CPPFLAGS)
SANITIZE_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
COMPILE_FLAGS := $(SOURCE_FLAGS) -fPIC -pthread -fno-semantic-interposition -fno-plt \
    $(if $(WERROR),-Werror) $(SANITIZE_FLAGS) $(CFLAGS)
LINK_FLAGS := -pthread -Wl,--as-needed $(SANITIZE_FLAGS) $(CFLAGS) $(LDFLAGS)
SHARED_FLAGS := -shared -Wl,-z,defs -Wl,-Bsymbolic-functions
TOOL_LIBS := -lz -ljansson -lm -ldl

# Only the tool links OTF2, and only if its version is 3 or later.
HAS_OTF2 := $(shell $(OTF2_CONFIG) --version 2>/dev/null | grep -E 'version ([3-9]|[1-9][0-9])')
OTF2_FOLDER := src/convert/$(if $(HAS_OTF2),otf2,without_otf2)
OTF2_FLAGS := $(if $(HAS_OTF2),$(shell $(OTF2_CONFIG) --cppflags))
OTF2_LIBS := $(if $(HAS_OTF2),$(shell $(OTF2_CONFIG) --ldflags; $(OTF2_CONFIG) --libs))

# Starts a recipe line: makes the target's directory, and shows one word in place of the command.
step = @mkdir -p $(@D); $(if $(V),set -x;,printf '  %-5s %s\n' $(1) $@;)
quoted = '$(subst ','\'',$(1))'
# Rewrites the target only if the text is new, so that what depends on it follows the text.
remember = @mkdir -p $(@D); echo $(call quoted,$(1)) | cmp -s - $@ || echo $(call quoted,$(1)) >$@
sources_in = $(sort $(wildcard $(addsuffix /*.c,$(1))))
common_objects = $(patsubst %.c,$(COMMON)/%.o,$(call sources_in,$(1)))
objects_given = $(filter %.o %.a,$^)

# The preload and the stubs for libc have a few lines of assembly.
IS_PORTED := $(filter x86_64-% aarch64-%,$(shell $(CC) -dumpmachine 2>/dev/null))
LIBC_CALLS := $(if $(IS_PORTED),$(COMMON)/src/link/libc_calls.o)
ZLIB_ARCHIVE ?= $(shell $(CC) $(LDFLAGS) -print-file-name=libz.a)

# Each library is first made as NAME.whole.o, from its objects and its version script.
%.whole.o: tools/build/isolate.sh src/link/libc_stubs.S $(LIBC_CALLS)
	$(call step,JOIN) CC='$(CC)' LD='$(LD)' NM='$(NM)' OBJCOPY='$(OBJCOPY)' \
	    LIBC_CALLS='$(LIBC_CALLS)' ZLIB_ARCHIVE='$(ZLIB_ARCHIVE)' \
	    sh $< $@ $(filter %.map,$^) $(filter-out $(LIBC_CALLS),$(objects_given))

# An archive's names are weak, so that a program may bring its own MPI_Init.
%.a: %.whole.o
	$(call step,AR) $(OBJCOPY) --weaken-symbols=$<.public $< $*.o && rm -f $@ && $(AR) qcs $@ $*.o

# Usage: $(call link_shared,COMPILER,VERSION_SCRIPT)
link_shared = $(call step,LINK) $(1) $(LINK_FLAGS) $(SHARED_FLAGS) -Wl,-soname,$(@F) \
    -Wl,--version-script=$(2) $< -ldl -o $@

READER_FOLDERS := src/base src/model src/slog
RECORDING_FOLDERS := $(READER_FOLDERS) src/settings src/clock src/clog src/merge src/runtime \
    src/sources
COMMON_FOLDERS := $(RECORDING_FOLDERS) src/convert $(OTF2_FOLDER) src/analysis tools/mpelog
COMMON_OBJECTS := $(call common_objects,$(COMMON_FOLDERS))
TOOL_MAIN := $(COMMON)/tools/mpelog/main.o

TOOL := $(COMMON)/mpelog
READER_FILES := $(COMMON)/libmpelog-reader.so.$(ABI) $(COMMON)/libmpelog-reader.a

.PHONY: tool reader always
.SECONDARY: $(LIBC_CALLS)
tool: $(TOOL)
reader: $(READER_FILES)

$(COMMON)/flags: always
	$(call remember,$(CC) $(COMPILE_FLAGS) $(LINK_FLAGS))

# A source that is removed must leave the libraries too.
$(COMMON)/members: always
	$(call remember,$(COMMON_OBJECTS))

$(COMMON)/%.o: %.c $(COMMON)/flags
	$(call step,CC) $(CC) $(COMPILE_FLAGS) -MMD -MP -c $< -o $@

$(COMMON)/otf2-flags: always
	$(call remember,$(HAS_OTF2) $(OTF2_FLAGS) $(OTF2_LIBS))

$(call common_objects,$(OTF2_FOLDER)): $(COMMON)/%.o: %.c $(COMMON)/flags $(COMMON)/otf2-flags
	$(call step,CC) $(CC) $(COMPILE_FLAGS) $(OTF2_FLAGS) -MMD -MP -c $< -o $@

$(COMMON)/internal.a: $(filter-out $(TOOL_MAIN),$(COMMON_OBJECTS)) $(COMMON)/members
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $(objects_given)

$(TOOL): $(COMMON_OBJECTS) $(COMMON)/members
	$(call step,LINK) $(CC) $(LINK_FLAGS) $(objects_given) $(TOOL_LIBS) $(OTF2_LIBS) -o $@

$(COMMON)/libmpelog-reader.whole.o: $(call common_objects,$(READER_FOLDERS)) $(COMMON)/members \
    tools/build/reader.map

$(COMMON)/libmpelog-reader.so.$(ABI): $(COMMON)/libmpelog-reader.whole.o
	$(call link_shared,$(CC),tools/build/reader.map)

-include $(wildcard $(COMMON)/*/*/*.d $(COMMON)/*/*/*/*.d)
