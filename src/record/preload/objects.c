#include "record/preload/objects.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static const void *at_address(ElfW(Addr) address) {
    return (const void *)address; // NOLINT(performance-no-int-to-ptr): the loader gives integers
}

static size_t round_up(size_t size, size_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
}

static enum mark mark_among_notes(const char *notes, size_t size, size_t alignment) {
    for (size_t at = 0; at + sizeof(struct mark_note) <= size;) {
        struct mark_note note;
        memcpy(&note, notes + at, sizeof note);
        if (note.header.n_namesz == sizeof MARK_OWNER &&
            memcmp(note.owner, MARK_OWNER, sizeof MARK_OWNER) == 0)
            return (enum mark)note.header.n_type;
        at += round_up(sizeof note.header + note.header.n_namesz, alignment) +
              round_up(note.header.n_descsz, alignment);
    }
    return MARK_NONE;
}

/* Tools that edit binaries can leave a note segment that points outside the mapped file. */
static bool is_mapped(const struct dl_phdr_info *object, const ElfW(Phdr) * part) {
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_R) &&
            segment->p_vaddr <= part->p_vaddr &&
            part->p_vaddr + part->p_filesz <= segment->p_vaddr + segment->p_filesz)
            return true;
    }
    return false;
}

static enum mark mark_of(const struct dl_phdr_info *object) {
    enum mark mark = MARK_NONE;
    for (int i = 0; i < object->dlpi_phnum && mark == MARK_NONE; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE && is_mapped(object, segment))
            mark = mark_among_notes(at_address(object->dlpi_addr + segment->p_vaddr),
                                    segment->p_filesz, segment->p_align == 8 ? 8 : 4);
    }
    return mark;
}

struct mark_search {
    enum mark mark;
    size_t seen, after_last; /* positions in load order */
};

static int look_for_mark(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct mark_search *search = data;
    search->seen++;
    if (mark_of(object) == search->mark)
        search->after_last = search->seen;
    return 0;
}

static size_t position_after_last(enum mark mark) {
    struct mark_search search = {.mark = mark};
    dl_iterate_phdr(look_for_mark, &search);
    return search.after_last;
}

bool some_object_has_mark(enum mark mark) {
    return position_after_last(mark) != 0;
}

static int look_for_text(struct dl_phdr_info *object, size_t size, void *text) {
    (void)size;
    return strstr(object->dlpi_name, text) != NULL;
}

bool some_object_path_contains(const char *text) {
    return dl_iterate_phdr(look_for_text, (void *)text) != 0;
}

struct path_search {
    size_t objects_to_skip;
    char path[PATH_MAX];
};

static int copy_path(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct path_search *search = data;
    if (search->objects_to_skip-- > 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
    return 1;
}

static struct definition definition_in(const char *path, const char *name) {
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        return (struct definition){0};
    /* dlsym also searches the object's dependencies, whose turn comes later. */
    void *address = dlsym(handle, name);
    struct link_map *object = NULL;
    struct link_map *owner = NULL;
    Dl_info unused;
    if (address && dlinfo(handle, RTLD_DI_LINKMAP, &object) == 0 &&
        dladdr1(address, &unused, (void **)&owner, RTLD_DL_LINKMAP) && owner == object)
        return (struct definition){address, object};
    dlclose(handle);
    return (struct definition){0};
}

struct definition definition_after_shims(const char *name) {
    /* One object a pass, since dlopen inside dl_iterate_phdr can deadlock with another thread. */
    for (size_t position = position_after_last(MARK_SHIM);; position++) {
        struct path_search search = {.objects_to_skip = position};
        if (!dl_iterate_phdr(copy_path, &search))
            return (struct definition){0};
        struct definition found = definition_in(search.path, name);
        if (found.address)
            return found;
    }
}

const char *object_name(const struct link_map *object) {
    ElfW(Addr) strings = 0;
    const ElfW(Dyn) *soname = NULL;
    for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            strings = entry->d_un.d_ptr;
        else if (entry->d_tag == DT_SONAME)
            soname = entry;
    }
    if (!strings || !soname)
        return object->l_name;
    /* The loader leaves a read-only dynamic section unrelocated. */
    if (strings < object->l_addr)
        strings += object->l_addr;
    return at_address(strings + soname->d_un.d_val);
}
