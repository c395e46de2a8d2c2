#include "record/preload/objects.h"

#include "base/loaded_object.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

struct mark_search {
    enum mark mark;
    size_t seen, after_last; /* positions in load order */
};

static int look_for_mark(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct mark_search *search = data;
    search->seen++;
    if (object_note(object, MARK_OWNER, search->mark).data)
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
    struct dynamic_section section = {object->l_addr, object->l_ld};
    const char *soname = dynamic_next_name(section, DT_SONAME, &(size_t){0});
    return soname ? soname : object->l_name;
}
