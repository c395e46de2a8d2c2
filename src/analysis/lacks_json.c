#include "analysis/lacks_json.h"

#include "base/text.h"

/* Takes over both. Once the list is NULL it stays so. */
static json_t *append(json_t *list, json_t *item) {
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *list_families(uint32_t families) {
    json_t *list = json_array();
    for (uint32_t family = 0; family <= MPELOG_FAMILY_OTHER; family++)
        if (families >> family & 1)
            list = append(list, json_string(mpelog_family_word(family)));
    return list;
}

static json_t *list_calls(const struct text_set *calls) {
    json_t *list = json_array();
    struct bytes room = {0};
    for (size_t index = 0; index < calls->texts.count; index++)
        list = append(list, json_string(text_as_utf8(&room, calls->texts.items[index])));
    bytes_free(&room);
    return list;
}

static json_t *value_of_lack(const struct lacks *lacks, enum lack_kind kind) {
    const struct lack *lack = &lacks->items[kind];
    json_t *count = lack->count ? json_integer((json_int_t)(lack->count & INT64_MAX)) : json_null();
    if (kind != LACK_LEFT_OUT_CALLS)
        return json_pack("{sssoss}", "kind", lack_word(kind), "count", count, "text",
                         lack->sentence);
    return json_pack("{sssosssoso}", "kind", lack_word(kind), "count", count, "text",
                     lack->sentence, "families", list_families(lacks->whole_families), "calls",
                     list_calls(&lacks->calls));
}

json_t *lacks_as_json(const struct lacks *lacks) {
    json_t *list = json_array();
    for (int kind = 0; kind < LACK_KINDS; kind++)
        if (lacks_has(lacks, kind))
            list = append(list, value_of_lack(lacks, kind));
    return list;
}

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
