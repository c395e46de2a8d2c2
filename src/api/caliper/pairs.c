/* The two calls that take pairs, with the arguments of Caliper 1 and of Caliper 2. */
#include "api/caliper/thread_stacks.h"
#include "model/limits.h"
#include "mpelog.h"
#include "record/runtime/labels.h"

#include <errno.h>
#include <stdarg.h>

enum { MOST_PAIRS = 64 };

static struct pairs pairs_of(int count, const cali_id_t *keys, const void *values,
                             const size_t *sizes) {
    return (struct pairs){count > 0 ? (size_t)count : 0, keys, values, sizes,
                          sizes != CALI_MPELOG_NO_SIZES};
}

cali_id_t cali_mpelog_create_attribute(const char *name, cali_attr_type type, int properties, int n,
                                       const cali_id_t attrs[], const void *vals, ...) {
    va_list rest;
    va_start(rest, vals);
    struct pairs metadata = pairs_of(n, attrs, vals, va_arg(rest, const size_t *));
    va_end(rest);
    const struct attribute *attribute = attribute_create(name, type, properties, &metadata);
    return attribute ? attribute->id : CALI_INV_ID;
}

cali_id_t cali_create_attribute_with_metadata(const char *name, cali_attr_type type, int properties,
                                              int n, const cali_id_t meta_attrs[],
                                              const cali_variant_t meta_vals[]) {
    return cali_mpelog_create_attribute(name, type, properties, n, meta_attrs, meta_vals,
                                        CALI_MPELOG_NO_SIZES);
}

static void append_escaped(struct bytes *out, struct span text) {
    for (const char *at = text.data; at < text.data + text.size; at++) {
        if (*at == '\\' || *at == ',' || *at == '=')
            bytes_append(out, "\\", 1);
        bytes_append(out, at, 1);
    }
}

/* As "key=value, key=value". A pair that would pass the limit of texts is left out whole. */
static void write_pairs(const struct pairs *pairs, struct bytes *out, struct bytes *room) {
    if (pairs->count > MOST_PAIRS)
        run_count(CLOG_BAD_ARGUMENTS);
    for (size_t index = 0; index < pairs->count && index < MOST_PAIRS; index++) {
        cali_variant_t value;
        struct attribute *key = pair_at(pairs, index, &value);
        if (!key || key->properties & CALI_ATTR_HIDDEN)
            continue;
        attribute_define(key);
        size_t before = out->size;
        if (before > 0)
            bytes_append(out, ", ", 2);
        append_escaped(out, span_of(key->label.text));
        bytes_append(out, "=", 1);
        append_escaped(out, value_as_text(value, room));
        if (out->size > LIMIT_TEXT_SIZE) {
            out->size = before;
            run_count(CLOG_CUT_TEXTS);
        }
    }
}

static void log_snapshot(const struct pairs *pairs, struct thread_stacks *own) {
    static _Atomic uint64_t defined_in;
    struct span name = span_of("snapshot");
    struct bytes text = {0};
    write_pairs(pairs, &text, &own->room);
    struct thread *thread = thread_for_note(FRAME);
    if (thread && defined_in != thread->run->number) {
        run_define(label_definition(MPELOG_FAMILY_ATTRIBUTE, name));
        defined_in = thread->run->number;
    }
    if (text.failed)
        run_count(CLOG_DROPPED_RECORDS);
    else if (thread)
        thread_put_text_note(thread, CLOG_INSTANT,
                             clog_label(label_identity(MPELOG_FAMILY_ATTRIBUTE, name), CLOG_TEXT),
                             bytes_as_span(&text));
    bytes_free(&text);
}

void cali_mpelog_push_snapshot(int scope, int n, const cali_id_t attrs[], const void *vals, ...) {
    (void)scope;
    va_list rest;
    va_start(rest, vals);
    struct pairs pairs = pairs_of(n, attrs, vals, va_arg(rest, const size_t *));
    va_end(rest);
    int saved_errno = errno;
    struct thread_stacks *own = thread_stacks_get();
    if (own && events_are_logged())
        log_snapshot(&pairs, own);
    errno = saved_errno;
}

void cali_push_snapshot(int scope, int n, const cali_id_t attrs[], const cali_variant_t vals[]) {
    cali_mpelog_push_snapshot(scope, n, attrs, vals, CALI_MPELOG_NO_SIZES);
}
