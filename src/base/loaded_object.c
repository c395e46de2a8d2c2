#include "base/loaded_object.h"

#include <string.h>

static const void *at_address(uintptr_t address) {
    return (const void *)address; // NOLINT(performance-no-int-to-ptr): the loader gives integers
}

static int read_counts(struct dl_phdr_info *object, size_t size, void *counts) {
    (void)size;
    *(struct loader_counts *)counts = (struct loader_counts){object->dlpi_adds, object->dlpi_subs};
    return true;
}

struct loader_counts loader_counts(void) {
    struct loader_counts counts = {0};
    dl_iterate_phdr(read_counts, &counts);
    return counts;
}

bool object_is_named(const struct dl_phdr_info *object, const char *prefix) {
    return strncmp(basename(object->dlpi_name), prefix, strlen(prefix)) == 0;
}

const elf_segment *object_segment(const struct dl_phdr_info *object, uint32_t type) {
    FOR_EACH_SEGMENT(segment, object)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

const elf_segment *object_segment_at(const struct dl_phdr_info *object, uintptr_t address) {
    FOR_EACH_SEGMENT(segment, object)
        if (segment->p_type == PT_LOAD &&
            address - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return segment;
    return NULL;
}

/* Tools that edit binaries can leave a note segment that points outside the mapped file. */
static bool is_mapped(const struct dl_phdr_info *object, const elf_segment *notes) {
    const elf_segment *load = object_segment_at(object, object->dlpi_addr + notes->p_vaddr);
    return load && (load->p_flags & PF_R) &&
           notes->p_vaddr + notes->p_filesz <= load->p_vaddr + load->p_filesz;
}

struct span object_note(const struct dl_phdr_info *object, const char *owner, uint32_t type) {
    FOR_EACH_SEGMENT(segment, object) {
        if (segment->p_type != PT_NOTE || !is_mapped(object, segment))
            continue;
        const char *notes = at_address(object->dlpi_addr + segment->p_vaddr);
        size_t padding = segment->p_align == 8 ? 7 : 3;
        ElfW(Nhdr) note;
        for (size_t at = 0; at + sizeof note <= segment->p_filesz;) {
            memcpy(&note, notes + at, sizeof note);
            size_t name = at + sizeof note, content = (name + note.n_namesz + padding) & ~padding;
            if (content + note.n_descsz <= segment->p_filesz && note.n_type == type &&
                note.n_namesz == strlen(owner) + 1 &&
                memcmp(notes + name, owner, note.n_namesz) == 0)
                return (struct span){notes + content, note.n_descsz};
            at = (content + note.n_descsz + padding) & ~padding;
        }
    }
    return (struct span){0};
}

struct dynamic_section object_dynamic_section(const struct dl_phdr_info *object) {
    const elf_segment *segment = object_segment(object, PT_DYNAMIC);
    return (struct dynamic_section){
        object->dlpi_addr, segment ? at_address(object->dlpi_addr + segment->p_vaddr) : NULL};
}

static const ElfW(Dyn) * next_entry(struct dynamic_section section, int tag, size_t *position) {
    while (section.entries && section.entries[*position].d_tag != DT_NULL)
        if (section.entries[(*position)++].d_tag == tag)
            return &section.entries[*position - 1];
    return NULL;
}

size_t dynamic_number(struct dynamic_section section, int tag) {
    const ElfW(Dyn) *entry = next_entry(section, tag, &(size_t){0});
    return entry ? entry->d_un.d_val : 0;
}

/* The loader adds the base to these, unless the section is read-only. */
const void *dynamic_pointer(struct dynamic_section section, int tag) {
    uintptr_t address = dynamic_number(section, tag);
    return at_address(address && address < section.base ? address + section.base : address);
}

const char *dynamic_next_name(struct dynamic_section section, int tag, size_t *position) {
    const char *names = dynamic_pointer(section, DT_STRTAB);
    const ElfW(Dyn) *entry = names ? next_entry(section, tag, position) : NULL;
    return entry ? names + entry->d_un.d_val : NULL;
}
