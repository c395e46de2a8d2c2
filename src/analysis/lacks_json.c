#include "analysis/lacks_json.h"

static void add_left_out_calls(struct json *json, const struct lacks *lacks) {
    json_begin_array(json, "families");
    for (uint32_t family = 0; family <= MPELOG_FAMILY_OTHER; family++)
        if (lacks->whole_families >> family & 1)
            json_add_text(json, NULL, mpelog_family_word(family));
    json_end(json);
    json_begin_array(json, "calls");
    for (size_t index = 0; index < lacks->calls.texts.count; index++)
        json_add_text(json, NULL, lacks->calls.texts.items[index]);
    json_end(json);
}

void json_add_lacks(struct json *json, const struct lacks *lacks, bool has_lines) {
    (has_lines ? json_begin_lines : json_begin_array)(json, "lacks");
    for (int kind = 0; kind < LACK_KINDS; kind++) {
        const struct lack *lack = &lacks->items[kind];
        if (!lacks_has(lacks, kind))
            continue;
        json_begin_object(json, NULL);
        json_add_text(json, "kind", lack_word(kind));
        json_add_int_or_null(json, "count", lack->count, (int64_t)(lack->count & INT64_MAX));
        json_add_text(json, "text", lack->sentence);
        if (kind == LACK_LEFT_OUT_CALLS)
            add_left_out_calls(json, lacks);
        json_end(json);
    }
    json_end(json);
}
