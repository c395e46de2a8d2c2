# libslog: the SLOG-1 interface, which needs no MPI.
SLOG_API_OBJECTS := $(call common_objects,src/api/slog)
SLOG_OBJECTS := $(SLOG_API_OBJECTS) $(call common_objects,$(READER_FOLDERS)) \
    $(patsubst %,$(COMMON)/src/merge/%.o,sorter items tape)
SLOG_FILES := $(COMMON)/libslog.so.$(ABI) $(COMMON)/libslog.a

.PHONY: slog
products slog: $(SLOG_FILES)

$(COMMON)/slog-members: always
	$(call remember,$(SLOG_OBJECTS))

$(COMMON)/libslog.whole.o: $(SLOG_OBJECTS) $(COMMON)/slog-members tools/build/slog.map

$(COMMON)/libslog.so.$(ABI): $(COMMON)/libslog.whole.o
	$(call link_shared,$(CC),tools/build/slog.map)

$(filter $(COMMON)/tests/unit/test_slog_api%,$(UNIT_PROGRAMS)): $(SLOG_API_OBJECTS)
