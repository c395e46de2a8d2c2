/* Names get the viewer's colours, and those that cover the most time get the legend's places. */
#include "model/colors.h"
#include "analysis/scene/palette.h"
#include "export/svg/picture.h"

#include <stdlib.h>

enum { MOST_DARKENINGS = 3 };

struct candidate {
    uint32_t id;
    bool is_late;
    double weight;
};

static int compare_weights(const void *left_item, const void *right_item) {
    const struct candidate *left = left_item, *right = right_item;
    int order = THREE_WAY(left->is_late, right->is_late);
    order = order ? order : THREE_WAY(right->weight, left->weight);
    return order ? order : THREE_WAY(left->id, right->id);
}

static uint32_t find_swatch(const struct svg_picture *picture, uint32_t color, bool is_event) {
    uint32_t index = 0;
    while (index < picture->swatch_count && (picture->swatches[index].color != color ||
                                             picture->swatches[index].is_event != is_event))
        index++;
    return index;
}

static uint32_t join_swatch(struct svg_picture *picture, uint32_t id, bool is_event) {
    uint32_t color = picture->names[id].color, index = find_swatch(picture, color, is_event);
    if (index == SVG_MOST_SWATCHES) {
        picture->names_without_swatch++;
        return index;
    }
    if (index == picture->swatch_count)
        picture->swatches[picture->swatch_count++] = (struct svg_swatch){color, is_event, {0}, 0};
    struct svg_swatch *swatch = &picture->swatches[index];
    if (swatch->name_count++ < COUNT_OF(swatch->names))
        swatch->names[swatch->name_count - 1] = id;
    return index;
}

/* Paper has no hover, so a name whose colour is another's by mere chance gets a darker one. */
static uint32_t color_of(const struct svg_picture *picture, uint32_t id) {
    const mpelog_name *name = svg_name_at(picture, id);
    uint32_t color = palette_of_name(name).light;
    bool is_chosen = !is_users_family(name->family) ||
                     (name->family == MPELOG_FAMILY_USER && x11_color_read(name->color, &color));
    for (int step = 0; !is_chosen && step < MOST_DARKENINGS; step++)
        if (find_swatch(picture, color, !picture->names[id].has_states) < picture->swatch_count)
            color = svg_blend(color, 0, 0.22);
    return color;
}

void svg_choose_colors(struct svg_picture *picture) {
    ARRAY_OF(struct candidate) shown = {0};
    for (uint32_t id = 0; id < mpelog_name_count(picture->export->log); id++) {
        const struct svg_name *name = &picture->names[id];
        /* In a stack, as when zoomed in, calls lie below the regions around them. */
        bool is_late =
            !picture->scene.has_records && is_programs_time(svg_name_at(picture, id)->family);
        if ((name->has_states || name->has_events) &&
            !ARRAY_PUSH(shown, (struct candidate){id, is_late, name->weight}))
            fail_memory(picture->export->error);
    }
    ARRAY_SORT(shown, compare_weights);
    for (size_t index = 0; index < shown.count; index++) {
        uint32_t id = shown.items[index].id;
        struct svg_name *name = &picture->names[id];
        name->color = color_of(picture, id);
        if (name->has_states)
            name->swatch = join_swatch(picture, id, false);
        if (name->has_events)
            join_swatch(picture, id, true);
    }
    free(shown.items);
}
