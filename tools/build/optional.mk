# The libraries that the tool can do without. The code that uses one is in a folder NAME, and a
# folder without_NAME beside it takes its place if the library is not found.
OTF2_CONFIG ?= otf2-config
LIBDW ?= libdw
LIBMICROHTTPD ?= libmicrohttpd

OPTIONAL_FOLDERS := src/export/otf2 src/analysis/symbols/libdw tools/viewer/server/http
ABSENT_FOLDERS :=
OPTIONAL_FLAGS :=
OPTIONAL_LIBS :=
has_package = $(shell pkg-config --atleast-version=$(2) $(1) 2>/dev/null && echo yes)

ifneq ($(shell $(OTF2_CONFIG) --version 2>/dev/null | grep -E 'version ([3-9]|[1-9][0-9])'),)
ABSENT_FOLDERS += src/export/without_otf2
OPTIONAL_FLAGS += $(shell $(OTF2_CONFIG) --cppflags)
OPTIONAL_LIBS += $(shell $(OTF2_CONFIG) --ldflags; $(OTF2_CONFIG) --libs)
else
ABSENT_FOLDERS += src/export/otf2
endif

# libstdc++ demangles the names that libdw finds.
ifneq ($(call has_package,$(LIBDW),0.171),)
ABSENT_FOLDERS += src/analysis/symbols/without_libdw
OPTIONAL_FLAGS += $(shell pkg-config --cflags $(LIBDW))
OPTIONAL_LIBS += $(shell pkg-config --libs $(LIBDW) libelf) -l:libstdc++.so.6
else
ABSENT_FOLDERS += src/analysis/symbols/libdw
endif

ifneq ($(call has_package,$(LIBMICROHTTPD),0.9.71),)
ABSENT_FOLDERS += tools/viewer/server/without_http
OPTIONAL_FLAGS += $(shell pkg-config --cflags $(LIBMICROHTTPD))
OPTIONAL_LIBS += $(shell pkg-config --libs $(LIBMICROHTTPD))
else
ABSENT_FOLDERS += tools/viewer/server/http
endif
