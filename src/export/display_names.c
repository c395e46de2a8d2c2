#include "export/display_names.h"

#include "analysis/attributes.h"

#include <stdio.h>

bool display_names_open(struct display_names *display_names, const struct export *export) {
    *display_names = (struct display_names){.symbols = symbols_open(export->log, export->error)};
    struct attributes attributes;
    attributes_read(export->log, &attributes, export->error);
    for (uint32_t id = 0; id < mpelog_name_count(export->log); id++) {
        const mpelog_name *name = mpelog_name_at(export->log, id);
        const mpelog_attribute *attribute = name && name->family == MPELOG_FAMILY_ATTRIBUTE
                                                ? attributes_find(&attributes, name->text)
                                                : NULL;
        if (attribute &&
            !map_insert(attribute->properties & ATTRIBUTE_NESTED ? &display_names->names_nested
                                                                 : &display_names->names_apart,
                        id))
            fail_memory(export->error);
    }
    attributes_free(&attributes);
    if (export->error->failed)
        display_names_close(display_names, export);
    return !export->error->failed;
}

void display_names_close(struct display_names *display_names, const struct export *export) {
    if (display_names->symbols)
        advise_on_symbols(export, display_names->symbols);
    symbols_close(display_names->symbols);
    map_free(&display_names->names_nested);
    map_free(&display_names->names_apart);
}

const char *display_name_of(const struct display_names *display_names,
                            const mpelog_record *record) {
    return record->kind == MPELOG_STATE && *record->text &&
                   map_find(&display_names->names_nested, record->name)
               ? record->text
               : NULL;
}

void advise_on_symbols(const struct export *export, const struct symbols *symbols) {
    if (symbols_note(symbols, 0))
        snprintf(export->notes->advice, sizeof export->notes->advice, "%s%s",
                 symbols_note(symbols, 0),
                 symbols_note(symbols, 1) ? "; and for other modules" : "");
}
