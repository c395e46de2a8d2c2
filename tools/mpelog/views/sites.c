#include "sites.h"

#include "base/digits.h"
#include "tools/mpelog/cli/output.h"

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

static json_t *value_of_site_id(uint64_t id) {
    char text[DIGITS_ROOM];
    *put_site(text, id) = 0;
    return id ? json_string(text) : json_null();
}

static json_t *value_of_frame(const struct source_frame *frame) {
    json_t *object = json_object();
    object_set(object, "label", value_of_text(frame->label));
    object_set(object, "function", *frame->function ? value_of_text(frame->function) : json_null());
    object_set(object, "file", frame->line ? value_of_text(frame->file) : json_null());
    object_set(object, "line", frame->line ? json_integer(frame->line) : json_null());
    return object;
}

json_t *value_of_place(const struct source_place *place) {
    json_t *object = value_of_row(MPELOG_TABLE_SITE, &place->site), *frames = json_array();
    object_set(object, "id", value_of_site_id(place->site.id));
    object_set(object, "caller", value_of_site_id(place->site.caller));
    for (size_t index = 0; index < place->frame_count; index++)
        list_add(frames, value_of_frame(&place->frames[index]));
    object_set(object, "frames", frames);
    return object;
}
