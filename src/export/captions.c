#include "export/captions.h"

#include "analysis/attributes.h"

#include <stdio.h>

bool captions_open(struct captions *captions, const struct export *export) {
    *captions = (struct captions){.symbols = symbols_open(export->log, export->error)};
    struct attributes attributes;
    attributes_read(export->log, &attributes, export->error);
    for (uint32_t id = 0; id < mpelog_name_count(export->log); id++) {
        const mpelog_name *name = mpelog_name_at(export->log, id);
        const mpelog_attribute *attribute = name && name->family == MPELOG_FAMILY_ATTRIBUTE
                                                ? attributes_find(&attributes, name->text)
                                                : NULL;
        if (attribute &&
            !map_insert(attribute->properties & ATTRIBUTE_NESTED ? &captions->names_nested
                                                                 : &captions->names_apart,
                        id))
            fail_memory(export->error);
    }
    attributes_free(&attributes);
    if (export->error->failed)
        captions_close(captions, export);
    return !export->error->failed;
}

void captions_close(struct captions *captions, const struct export *export) {
    if (captions->symbols)
        advise_on_symbols(export, captions->symbols);
    symbols_close(captions->symbols);
    map_free(&captions->names_nested);
    map_free(&captions->names_apart);
}

const char *caption_of(const struct captions *captions, const mpelog_record *record) {
    return record->kind == MPELOG_STATE && *record->text &&
                   map_find(&captions->names_nested, record->name)
               ? record->text
               : NULL;
}

void advise_on_symbols(const struct export *export, const struct symbols *symbols) {
    if (symbols_note(symbols, 0))
        snprintf(export->notes->advice, sizeof export->notes->advice, "%s%s",
                 symbols_note(symbols, 0),
                 symbols_note(symbols, 1) ? "; and for other modules" : "");
}
