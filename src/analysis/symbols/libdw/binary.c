/* libdw's own searches by address are linear and need .debug_aranges, which clang leaves out. So
 * symbols, units and each unit's functions get a sorted index here. */
#include "analysis/symbols/binary.h"

#include "analysis/symbols/libdw/elf_file.h"
#include "base/files.h"
#include "model/record.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>

/* Of the C++ ABI, in libstdc++. */
char *demangle(const char *name, char *room, size_t *size, int *status) __asm__("__cxa_demangle");

struct extent {
    uint64_t start, end;
    const char *symbol;
    Dwarf_Die die;
    size_t unit;
};

struct extents {
    ARRAY_OF(struct extent) all;
    /* The linker leaves what it discards at address 0, where its lines mix with true ones. */
    uint64_t discarded_end;
    bool has_failed;
};

struct unit {
    Dwarf_Die die, split_die; /* the same, unless it was compiled with -gsplit-dwarf */
    bool is_indexed;
    struct extents functions;
};

struct binary {
    struct elf_file file, debug_file;
    Dwarf *dwarf;
    struct extents symbols, unit_extents;
    ARRAY_OF(struct unit) units;
};

static void add_extent(struct extents *extents, struct extent extent) {
    if (extent.start == 0 && extent.end > extents->discarded_end)
        extents->discarded_end = extent.end;
    if (extent.start != 0 && extent.start < extent.end && !ARRAY_PUSH(extents->all, extent))
        extents->has_failed = true;
}

static void add_extents_of(struct extents *extents, Dwarf_Die *die, size_t unit) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        add_extent(extents, (struct extent){start, end, NULL, *die, unit});
}

/* Of aliases such as PMPI_Send and MPI_Send, or __libc_read and read, the shortest comes last. */
static int compare_extents(const void *left_item, const void *right_item) {
    const struct extent *left = left_item, *right = right_item;
    if (left->start != right->start)
        return THREE_WAY(left->start, right->start);
    if (!left->symbol)
        return THREE_WAY(right->unit, left->unit);
    int order = THREE_WAY(strlen(right->symbol), strlen(left->symbol));
    return order ? order : strcmp(right->symbol, left->symbol);
}

static const struct extent *find_extent(const struct extents *extents, uint64_t address) {
    size_t low = LOWER_BOUND(extents->all.count, at, extents->all.items[at].start <= address);
    return low && address < extents->all.items[low - 1].end ? &extents->all.items[low - 1] : NULL;
}

static void index_symbols(struct extents *symbols, Elf *elf) {
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int index = 0; gelf_getsym(data, index, &symbol); index++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF && name)
                add_extent(symbols, (struct extent){.start = symbol.st_value,
                                                    .end = symbol.st_value + symbol.st_size,
                                                    .symbol = name});
        }
    }
}

static void index_units(struct binary *binary) {
    struct unit unit = {0};
    uint8_t type;
    for (Dwarf_CU *at = NULL;
         dwarf_get_units(binary->dwarf, at, &at, NULL, &type, &unit.die, &unit.split_die) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        if (type == DW_UT_compile || !unit.split_die.cu)
            unit.split_die = unit.die;
        if (ARRAY_PUSH(binary->units, unit))
            add_extents_of(&binary->unit_extents, &unit.die, binary->units.count - 1);
        else
            binary->unit_extents.has_failed = true;
    }
}

struct binary *binary_open(const char *path, const char *build_id, struct error *why) {
    struct binary *binary = calloc(1, sizeof *binary);
    if (!binary) {
        fail_errno(why, "cannot be read");
        return NULL;
    }
    binary->file = elf_file_open(path, build_id, why);
    binary->debug_file = elf_file_open_debug(path, build_id, binary->file.elf);
    if (!binary->file.elf && !binary->debug_file.elf) {
        binary_close(binary);
        return NULL;
    }
    index_symbols(&binary->symbols, binary->file.elf);
    index_symbols(&binary->symbols, binary->debug_file.elf);
    ARRAY_SORT(binary->symbols.all, compare_extents);
    binary->dwarf = dwarf_begin_elf(
        binary->debug_file.elf ? binary->debug_file.elf : binary->file.elf, DWARF_C_READ, NULL);
    if (binary->dwarf)
        index_units(binary);
    ARRAY_SORT(binary->unit_extents.all, compare_extents);
    return binary;
}

static int add_function(Dwarf_Die *die, void *functions) {
    add_extents_of(functions, die, 0);
    return DWARF_CB_OK;
}

static struct unit *unit_at(struct binary *binary, uint64_t address) {
    const struct extent *extent = find_extent(&binary->unit_extents, address);
    struct unit *unit = extent ? &binary->units.items[extent->unit] : NULL;
    if (unit && !unit->is_indexed) {
        unit->is_indexed = true;
        dwarf_getfuncs(&unit->split_die, add_function, &unit->functions, 0);
        ARRAY_SORT(unit->functions.all, compare_extents);
    }
    return unit;
}

/* Lists the function at the address, and then each one that is inlined there. */
static size_t find_scopes(const struct unit *unit, uint64_t address, Dwarf_Die *scopes) {
    const struct extent *function = find_extent(&unit->functions, address);
    if (!function)
        return 0;
    size_t count = 0;
    Dwarf_Die die = scopes[count++] = function->die;
    for (int status = dwarf_child(&die, &die); status == 0 && count < LIMIT_INLINED;) {
        if (dwarf_haspc(&die, address) <= 0) {
            status = dwarf_siblingof(&die, &die);
            continue;
        }
        if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
            scopes[count++] = die;
        status = dwarf_child(&die, &die);
    }
    return count;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool is_mangled(const char *name) {
    return name && strncmp(name, "_Z", 2) == 0;
}

/* A C++ function that is local to its file has its full name only in the table of symbols. */
static const char *function_name(Dwarf_Die *die, const char *symbol) {
    const char *linked = text_attribute(die, DW_AT_linkage_name);
    if (!linked)
        linked = text_attribute(die, DW_AT_MIPS_linkage_name);
    if (is_mangled(linked))
        return linked;
    const char *name = text_attribute(die, DW_AT_name);
    return name && !is_mangled(symbol) ? name : symbol;
}

/* The ending of a copy or part that the compiler made, such as ".cold", is left out. */
static const char *keep_function(struct text_set *texts, const char *name) {
    if (!is_mangled(name))
        return text_set_keep(texts, name ? name : "");
    char *stem = strndup(name, strcspn(name, ".@"));
    char *plain = stem ? demangle(stem, NULL, NULL, &(int){0}) : NULL;
    const char *kept = text_set_keep(texts, plain ? plain : name);
    free(plain);
    free(stem);
    return kept;
}

struct position {
    const char *file;
    int line;
};

static struct position position_at(struct unit *unit, uint64_t address) {
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    struct position position = {0};
    if (row && address >= unit->functions.discarded_end && dwarf_lineno(row, &position.line) == 0)
        position.file = dwarf_linesrc(row, NULL, NULL);
    return position;
}

static struct position position_of_call(Dwarf_Die *inlined) {
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(dwarf_diecu(inlined, &unit, NULL, NULL), &files, NULL) != 0)
        return (struct position){0};
    return (struct position){dwarf_filesrc(files, file, NULL, NULL), (int)line};
}

static bool add_frame(frame_list *frames, struct text_set *texts, struct unit *unit,
                      const char *function, struct position position) {
    char path[2 * PATH_MAX] = "";
    if (position.file && position.line > 0) {
        const char *directory = text_attribute(&unit->die, DW_AT_comp_dir);
        bool is_whole = position.file[0] == '/' || !directory || directory[0] != '/';
        snprintf(path, sizeof path, "%s%s%s", is_whole ? "" : directory, is_whole ? "" : "/",
                 position.file);
    }
    struct source_frame frame = {keep_function(texts, function), text_set_keep(texts, path),
                                 *path ? (uint32_t)position.line : 0, NULL};
    return frame.function && frame.file && ARRAY_PUSH(*frames, frame);
}

bool binary_look_up(struct binary *binary, uint64_t address, struct text_set *texts,
                    frame_list *frames) {
    const struct extent *extent = find_extent(&binary->symbols, address);
    const char *symbol = extent ? extent->symbol : NULL;
    struct unit *unit = unit_at(binary, address);
    if (binary->symbols.has_failed || binary->unit_extents.has_failed ||
        (unit && unit->functions.has_failed))
        return false;
    Dwarf_Die scopes[LIMIT_INLINED];
    size_t count = unit ? find_scopes(unit, address, scopes) : 0;
    struct position position = unit ? position_at(unit, address) : (struct position){0};
    for (; count > 1; count--) {
        if (!add_frame(frames, texts, unit, function_name(&scopes[count - 1], NULL), position))
            return false;
        position = position_of_call(&scopes[count - 1]);
    }
    return add_frame(frames, texts, unit, count ? function_name(scopes, symbol) : symbol, position);
}

bool binary_has_lines(const struct binary *binary) {
    return binary->units.count > 0;
}

bool binary_section_holds(const struct binary *binary, const char *name, uint64_t address) {
    Elf *elf = binary->file.elf ? binary->file.elf : binary->debug_file.elf;
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
            address - header.sh_addr >= header.sh_size)
            continue;
        const char *found = elf_strptr(elf, names, header.sh_name);
        return found && strcmp(found, name) == 0;
    }
    return false;
}

void binary_close(struct binary *binary) {
    if (!binary)
        return;
    for (size_t index = 0; index < binary->units.count; index++)
        free(binary->units.items[index].functions.all.items);
    free(binary->units.items);
    free(binary->unit_extents.all.items);
    free(binary->symbols.all.items);
    dwarf_end(binary->dwarf);
    elf_file_close(&binary->debug_file);
    elf_file_close(&binary->file);
    free(binary);
}
