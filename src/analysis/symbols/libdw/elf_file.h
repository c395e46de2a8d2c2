/* Finds the ELF files that have a build id. libdwfl's search is not used, as it asks debuginfod. */
#pragma once

#include "base/error.h"

#include <libelf.h>

struct elf_file {
    Elf *elf; /* NULL if it is not open */
    int descriptor;
};

/* `why` completes the sentence "PATH ...". */
struct elf_file elf_file_open(const char *path, const char *build_id, struct error *why);
/* The debugging information that was split from `path`. `stripped` is that file, or NULL. */
struct elf_file elf_file_open_debug(const char *path, const char *build_id, Elf *stripped);
void elf_file_close(struct elf_file *file);
