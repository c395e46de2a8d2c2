#include "sites.h"

#include "tools/mpelog/cli/output.h"
#include "json/records.h"

struct symbols *open_symbols(struct request *request) {
    struct symbols *symbols = symbols_open(request->log, &request->error);
    if (!symbols)
        out_of_memory();
    return symbols;
}

void close_symbols(struct symbols *symbols) {
    for (size_t index = 0; symbols_note(symbols, index); index++)
        remark("%s", symbols_note(symbols, index));
    symbols_close(symbols);
}

static void write_site_id(struct json *json, const char *key, uint64_t id) {
    if (id)
        json_add_site(json, key, id);
    else
        json_add_null(json, key);
}

void write_place(struct json *json, const struct source_place *place) {
    json_begin_object(json, NULL);
    write_site_id(json, "id", place->site.id);
    write_site_id(json, "caller", place->site.caller);
    json_add_count(json, "offset", place->site.offset);
    json_add_text(json, "module", place->site.module);
    json_add_text(json, "build_id", place->site.build_id);
    json_begin_array(json, "frames");
    for (size_t index = 0; index < place->frame_count; index++) {
        const struct source_frame *frame = &place->frames[index];
        json_begin_object(json, NULL);
        json_add_text(json, "label", frame->label);
        json_add_text(json, "function", *frame->function ? frame->function : NULL);
        json_add_text(json, "file", frame->line ? frame->file : NULL);
        json_add_int_or_null(json, "line", frame->line, frame->line);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}
