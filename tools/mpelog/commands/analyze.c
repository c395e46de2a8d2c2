/* mpelog analyze: why a run was slow. */
#include "tools/mpelog/views/analyze_text.h"

#include "tools/mpelog/cli/command.h"
#include "tools/mpelog/cli/json.h"
#include "tools/mpelog/cli/output.h"

#include <ctype.h>
#include <stdlib.h>

static const double MOST_FACTOR = 1000;

static bool parse_factor(const char *text, double *factor) {
    text += strspn(text, " \t");
    char *end;
    *factor = strtod(text, &end);
    bool is_number = end > text && strspn(text, "0123456789.eE-") >= (size_t)(end - text);
    end += strspn(end, " \t");
    if (*end == '%') {
        *factor /= 100;
        end += 1 + strspn(end + 1, " \t");
    }
    return is_number && !*end && *factor >= 0 && *factor <= MOST_FACTOR;
}

/* The name of a region may itself have a "=". Returns the target's part of the text. */
static struct span parse_change(const char *text, double *factor) {
    const char *sign = strrchr(text, '=');
    if (!sign || !parse_factor(sign + 1, factor))
        return (struct span){text, 0};
    text += strspn(text, " \t");
    while (sign > text && isblank((unsigned char)sign[-1]))
        sign--;
    return (struct span){text, (size_t)(sign - text)};
}

static bool check_usage(const struct request *request) {
    int count = 0;
    for (size_t at = 0; at < request->uses.count; at++) {
        const struct option_use *use = &request->uses.items[at];
        if (use->id != OPTION_WHAT_IF)
            continue;
        if (parse_change(use->value, &(double){0}).size == 0)
            return refuse_usage(request->command,
                                "--what-if %.60s: expected a region or rank and a factor on its "
                                "time from 0 to %g, such as solve=0.5 or rank3=0.5",
                                use->value, MOST_FACTOR);
        if (++count > MOST_CHANGES)
            return refuse_usage(request->command, "--what-if may be given at most %d times",
                                MOST_CHANGES);
    }
    return true;
}

static void write_diagnosis(json_t *diagnosis) {
    struct document document = {0};
    const char *key;
    json_t *value;
    json_object_foreach(diagnosis, key, value) {
        if (!json_is_array(value)) {
            document_member(&document, key, json_incref(value));
            continue;
        }
        document_begin_list(&document, key);
        for (size_t at = 0; at < json_array_size(value); at++)
            document_item(&document, json_incref(json_array_get(value, at)));
        document_end_list(&document);
    }
    document_end(&document);
}

static int analyze(struct request *request) {
    struct what_if changes[MOST_CHANGES];
    char *targets[MOST_CHANGES];
    size_t count = 0;
    for (size_t at = 0; at < request->uses.count; at++) {
        if (request->uses.items[at].id != OPTION_WHAT_IF)
            continue;
        struct span target = parse_change(request->uses.items[at].value, &changes[count].factor);
        changes[count].target = targets[count] = strndup(target.data, target.size);
        if (!targets[count++])
            out_of_memory();
    }
    struct diagnosis_request wish = {
        .filter = &request->filter, .changes = changes, .change_count = count};
    json_t *diagnosis = diagnose(request->log, &wish, &request->error);
    if (diagnosis && request->given[OPTION_JSON])
        write_diagnosis(diagnosis);
    else if (diagnosis)
        print_diagnosis(diagnosis, &wish, request->given[OPTION_ALL]);
    json_decref(diagnosis);
    while (count > 0)
        free(targets[--count]);
    return EXIT_SUCCESS;
}

const struct command analyze_command = {
    .name = "analyze",
    .summary = "find out why a run was slow",
    .description =
        "Shows where time was lost and which ranks caused it, the efficiency, the critical path,\n"
        "and the run time that a change would give. --what-if solve=0.5 halves the work of a\n"
        "region, and --what-if rank3=0.5 that of a rank.",
    .options = OPTION_BIT(OPTION_WHAT_IF) | OPTION_BIT(OPTION_ALL) | OPTION_BIT(OPTION_FROM) |
               OPTION_BIT(OPTION_UNTIL) | OPTION_BIT(OPTION_RANKS) | OPTION_BIT(OPTION_JSON),
    .check_usage = check_usage,
    .read_log = analyze};
