#include "measures.h"

#include "analysis/symbols/short_names.h"

#include <math.h>

struct label time_label(uint64_t ns) {
    return duration_label((int64_t)ns);
}

struct label share_label(double share) {
    struct label label = {"-"};
    if (!isnan(share))
        snprintf(label.text, sizeof label.text, "%.1f%%", 100 * share);
    return label;
}

struct label change_label(uint64_t change) {
    struct label label = count_label((int64_t)change < 0 ? 0 - change : change);
    if ((int64_t)change < 0) {
        memmove(label.text + 1, label.text, sizeof label.text - 1);
        label.text[0] = '-';
    }
    return label;
}

void table_mean(struct table *table, const struct spread *spread,
                struct label (*label)(uint64_t amount)) {
    if ((label == count_label || label == change_label) && fabs(spread->mean) < 1000)
        table_format(table, "%.4g", spread->mean);
    else if (spread->mean < (double)(int64_t)spread->most)
        table_text(table, label((uint64_t)llround(spread->mean)).text);
    else
        table_text(table, label(spread->most).text);
}

void table_spread(struct table *table, const struct spread *spread,
                  struct label (*label)(uint64_t amount)) {
    table_text(table, label(spread->least).text);
    table_mean(table, spread, label);
    table_text(table, label(spread->most).text);
}

void table_function(struct table *table, const char *name, bool is_in_full) {
    table_text(table, is_in_full ? name : short_name(name).text);
}

const char *const measure_keys[MEASURE_COUNT] = {"calls", "inclusive_ns", "exclusive_ns", "bytes"};

void write_sums(struct json *json, const char *const *keys, const struct spread *spreads,
                size_t count) {
    for (size_t index = 0; index < count; index++)
        json_add_int(json, keys[index], (int64_t)spreads[index].sum);
}

void write_spreads(struct json *json, const char *const *keys, const struct spread *spreads,
                   size_t count) {
    json_begin_object(json, "least");
    for (size_t index = 0; index < count; index++)
        json_add_int(json, keys[index], (int64_t)spreads[index].least);
    json_end(json);
    json_begin_object(json, "mean");
    for (size_t index = 0; index < count; index++)
        json_add_real(json, keys[index], spreads[index].mean);
    json_end(json);
    json_begin_object(json, "most");
    for (size_t index = 0; index < count; index++)
        json_add_int(json, keys[index], (int64_t)spreads[index].most);
    json_end(json);
}
