#include "record/mpi/imports/import_slots.h"

#include "mpelog.h"
#include "record/calls/fortran_bindings.h"
#include "record/mpi/imports/fortran_routines.h"

#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_BINDINGS = 8 };

struct patch {
    bool bypasses_all;
    void *other_mpi;                    /* from dlopen; if set, it serves all calls */
    const char *bindings[MAX_BINDINGS]; /* the paths of those that have been met */
    size_t binding_count;
    const char *hooked_name; /* see imports_hook */
    void (*hook)(void);
};

/* The parts of an object's dynamic section that lead to its imports. */
struct imports {
    const struct dl_phdr_info *object;
    const ElfW(Dyn) * entries;
    const ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Rela) * tables[2];
    size_t table_sizes[2];
    uintptr_t read_only_start, read_only_end;
};

// NOLINTBEGIN(performance-no-int-to-ptr): the loader hands out addresses as integers.
static bool holds(const struct dl_phdr_info *object, uintptr_t address) {
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD &&
            address - (object->dlpi_addr + part->p_vaddr) < part->p_memsz)
            return true;
    return false;
}

static bool is_named(const struct dl_phdr_info *object, const char *start) {
    return strncmp(basename(object->dlpi_name), start, strlen(start)) == 0;
}

static bool is_mpi_itself(const struct dl_phdr_info *object) {
    return holds(object, (uintptr_t)PMPI_Init);
}

/* Open MPI's plug-ins. */
static bool is_mpi_component(const struct dl_phdr_info *object) {
    return is_named(object, "mca_") || is_named(object, "libmca_");
}

static bool is_fortran_binding(const struct dl_phdr_info *object) {
    return is_named(object, "libmpi_mpifh") || is_named(object, "libmpi_usempi") ||
           is_named(object, "libmpichfort") || is_named(object, "libmpifort");
}

static void read_dynamic_section(struct imports *imports, const ElfW(Dyn) * entry) {
    uintptr_t base = imports->object->dlpi_addr;
    for (imports->entries = entry; entry->d_tag != DT_NULL; entry++) {
        /* Some loaders have added the base already. */
        void *address = (void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0));
        if (entry->d_tag == DT_SYMTAB)
            imports->symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            imports->names = address;
        else if (entry->d_tag == DT_JMPREL || entry->d_tag == DT_RELA)
            imports->tables[entry->d_tag == DT_RELA] = address;
        else if (entry->d_tag == DT_PLTRELSZ || entry->d_tag == DT_RELASZ)
            imports->table_sizes[entry->d_tag == DT_RELASZ] = entry->d_un.d_val;
    }
}

static struct imports imports_of(const struct dl_phdr_info *object) {
    struct imports imports = {.object = object};
    uintptr_t page_mask = ~((uintptr_t)getpagesize() - 1);
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_DYNAMIC)
            read_dynamic_section(&imports, (const ElfW(Dyn) *)start);
        if (part->p_type == PT_GNU_RELRO) {
            imports.read_only_start = start & page_mask;
            imports.read_only_end = (start + part->p_memsz) & page_mask;
        }
    }
    return imports;
}

static bool is_call_slot(const ElfW(Rela) * relocation) {
    uint64_t type = ELF64_R_TYPE(relocation->r_info);
#if defined(__x86_64__)
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
#elif defined(__aarch64__)
    return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
#else
    return type == UINT64_MAX;
#endif
}

static int compare_name(const void *name, const void *entry) {
    return strcmp(name, ((const struct entry_point *)entry)->name);
}

typedef void any_function(void);

/* Returns where the slot of this symbol is to point, or NULL if it stays as it is. */
typedef any_function *chooser(const char *name, const struct patch *patch);

static const struct entry_point *entry_named(const char *name) {
    if (strncmp(name, "MPI_", 4) != 0)
        return NULL;
    return bsearch(name, wrapped_entries.items, wrapped_entries.count, sizeof(struct entry_point),
                   compare_name);
}

static any_function *past_wrappers(const char *name, const struct patch *patch) {
    if (patch->other_mpi && strncmp(name + (*name == 'P'), "MPI_", 4) == 0)
        return (any_function *)dlsym(patch->other_mpi, name);
    const struct entry_point *entry = entry_named(name);
    return entry ? entry->real : NULL;
}

static any_function *to_wrappers(const char *name, const struct patch *patch) {
    (void)patch;
    routines_note_import(name);
    const struct entry_point *entry = *name == 'P' ? entry_named(name + 1) : NULL;
    return entry ? entry->wrapper : NULL;
}

static any_function *to_detours(const char *name, const struct patch *patch) {
    (void)patch;
    return routine_detour(name);
}

static any_function *to_hook(const char *name, const struct patch *patch) {
    return strcmp(name, patch->hooked_name) == 0 ? patch->hook : NULL;
}

static bool protect(const struct imports *imports, int rights) {
    size_t size = imports->read_only_end - imports->read_only_start;
    return size == 0 || mprotect((void *)imports->read_only_start, size, rights) == 0;
}

static void patch_slots(const struct dl_phdr_info *object, const struct patch *patch,
                        chooser *choose) {
    struct imports imports = imports_of(object);
    bool is_writable = false;
    for (int table = 0; table < 2 && imports.symbols && imports.names; table++) {
        size_t count = imports.tables[table] ? imports.table_sizes[table] / sizeof(ElfW(Rela)) : 0;
        for (size_t index = 0; index < count; index++) {
            const ElfW(Rela) *relocation = &imports.tables[table][index];
            const ElfW(Sym) *symbol = &imports.symbols[ELF64_R_SYM(relocation->r_info)];
            if (!is_call_slot(relocation) || ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT)
                continue;
            any_function *target = choose(imports.names + symbol->st_name, patch);
            is_writable = is_writable || (target && protect(&imports, PROT_READ | PROT_WRITE));
            if (target && is_writable)
                *(any_function **)(object->dlpi_addr + relocation->r_offset) = target;
        }
    }
    if (is_writable)
        protect(&imports, PROT_READ);
}

static void note_binding(const struct dl_phdr_info *object) {
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD && (part->p_flags & PF_X))
            bindings_add(object->dlpi_addr + part->p_vaddr, part->p_memsz);
}

static int patch_object(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    struct patch *patch = context;
    if (holds(object, (uintptr_t)imports_redirect))
        return 0;
    if (patch->bypasses_all || is_mpi_itself(object)) {
        patch_slots(object, patch, past_wrappers);
    } else if (is_fortran_binding(object)) {
        note_binding(object);
        patch_slots(object, patch, to_wrappers);
        if (patch->binding_count < MAX_BINDINGS)
            patch->bindings[patch->binding_count++] = object->dlpi_name;
    }
    return 0;
}
// NOLINTEND(performance-no-int-to-ptr)

/* A binding's calls to its own routines are part of a call that is logged already. */
static int patch_caller(struct dl_phdr_info *object, size_t size, void *patch) {
    (void)size;
    if (!is_fortran_binding(object))
        patch_slots(object, patch, to_detours);
    return 0;
}

static int read_load_count(struct dl_phdr_info *object, size_t size, void *count) {
    (void)size;
    *(uint64_t *)count = object->dlpi_adds;
    return true;
}

void imports_redirect(void) {
    static _Atomic uint64_t patched_loads;
    uint64_t loads = 0;
    dl_iterate_phdr(read_load_count, &loads);
    if (loads == patched_loads)
        return;
    struct patch patch = {0};
    dl_iterate_phdr(patch_object, &patch);
    for (size_t index = 0; index < patch.binding_count; index++)
        routines_find_in(patch.bindings[index]);
    if (patch.binding_count > 0)
        dl_iterate_phdr(patch_caller, &patch);
    patched_loads = loads;
}

static int is_unknown_binding(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD && is_in_binding(object->dlpi_addr + part->p_vaddr))
            return false;
    return is_fortran_binding(object) && !is_mpi_itself(object);
}

bool imports_missed_a_binding(void) {
    return dl_iterate_phdr(is_unknown_binding, NULL);
}

void imports_bypass(void *other_mpi) {
    dl_iterate_phdr(patch_object, &(struct patch){.bypasses_all = true, .other_mpi = other_mpi});
}

static int hook_in_mpi(struct dl_phdr_info *object, size_t size, void *patch) {
    (void)size;
    if (is_mpi_itself(object) && !holds(object, (uintptr_t)imports_hook))
        patch_slots(object, patch, to_hook);
    return 0;
}

void imports_hook(const char *name, void (*hook)(void)) {
    dl_iterate_phdr(hook_in_mpi, &(struct patch){.hooked_name = name, .hook = hook});
}

struct loaded_mpis {
    const char *serving, *other; /* paths; the first has the PMPI_Init that everybody gets */
};

static int find_mpis(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    struct loaded_mpis *mpis = context;
    if (is_mpi_itself(object))
        mpis->serving = object->dlpi_name;
    else if (is_named(object, "libmpi.so") || is_named(object, "libmpich.so"))
        mpis->other = object->dlpi_name;
    return 0;
}

static int needs_serving_mpi(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    const char *file = basename(((const struct loaded_mpis *)context)->serving);
    struct imports imports = imports_of(object);
    if (!imports.names || holds(object, (uintptr_t)imports_redirect))
        return false;
    for (const ElfW(Dyn) *entry = imports.entries; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strcmp(imports.names + entry->d_un.d_val, file) == 0)
            return true;
    return false;
}

void *imports_displaced_mpi(void) {
    struct loaded_mpis mpis = {0};
    dl_iterate_phdr(find_mpis, &mpis);
    if (!mpis.serving || !*mpis.serving || !mpis.other || dl_iterate_phdr(needs_serving_mpi, &mpis))
        return NULL;
    return dlopen(mpis.other, RTLD_LAZY | RTLD_NOLOAD);
}

struct question {
    uintptr_t caller;
    bool is_in_io;
};

enum answer { NOT_HERE, BY_MPI, BY_PROGRAM };

/* A user's callback that ends in a tail call also seems to call from the MPI library. Only its I/O
 * code is known to use the MPI_* names, so elsewhere the call counts as the user's. */
static int find_caller(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    const struct question *question = context;
    if (!holds(object, question->caller))
        return NOT_HERE;
    return is_mpi_component(object) || (question->is_in_io && is_mpi_itself(object)) ? BY_MPI
                                                                                     : BY_PROGRAM;
}

bool is_called_by_mpi(const void *caller, const struct function *outer) {
    struct question question = {(uintptr_t)caller, outer->family == MPELOG_FAMILY_IO};
    return dl_iterate_phdr(find_caller, &question) == BY_MPI;
}
