/* Reads the ELF headers of the program and its libraries as they lie in memory. An object is what
 * dl_iterate_phdr hands out. Nothing here allocates, and only loader_counts takes a lock. */
#pragma once

#include "base/varint.h"

#include <link.h>

typedef ElfW(Phdr) elf_segment;

#define FOR_EACH_SEGMENT(segment, object)                                                          \
    for (const elf_segment *(segment) = (object)->dlpi_phdr;                                       \
         (segment) < (object)->dlpi_phdr + (object)->dlpi_phnum; (segment)++)

/* How many objects the loader has loaded and unloaded so far. */
struct loader_counts {
    uint64_t loads, unloads;
};

struct loader_counts loader_counts(void);

/* Whether the name of its file, without the directory, begins with `prefix`. */
bool object_is_named(const struct dl_phdr_info *object, const char *prefix);
/* The first segment of a type such as PT_DYNAMIC, or NULL. */
const elf_segment *object_segment(const struct dl_phdr_info *object, uint32_t type);
/* The PT_LOAD segment that holds the address, or NULL. */
const elf_segment *object_segment_at(const struct dl_phdr_info *object, uintptr_t address);
/* The content of a note. Its data is NULL if there is no such note. */
struct span object_note(const struct dl_phdr_info *object, const char *owner, uint32_t type);

struct dynamic_section {
    uintptr_t base;
    const ElfW(Dyn) * entries; /* NULL if the object has none */
};

struct dynamic_section object_dynamic_section(const struct dl_phdr_info *object);
/* The first entry with a tag such as DT_RELASZ or DT_RELA. Both give 0 if there is none. */
size_t dynamic_number(struct dynamic_section section, int tag);
const void *dynamic_pointer(struct dynamic_section section, int tag);
/* The next text with a tag such as DT_NEEDED, or NULL. `position` starts at 0. */
const char *dynamic_next_name(struct dynamic_section section, int tag, size_t *position);
