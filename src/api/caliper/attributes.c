#include "api/caliper/attributes.h"

#include "api/caliper/control.h"
#include "base/map.h"
#include "mpelog.h"
#include "record/runtime/labels.h"

#include <errno.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map labels = {.value_size = sizeof(struct label *)};
static size_t attribute_count = REGION_ATTRIBUTE + 1, region_count;

static struct attribute regions = {.label.text = "region",
                                   .id = REGION_ATTRIBUTE,
                                   .type = CALI_TYPE_STRING,
                                   .properties = CALI_ATTR_NESTED | CALI_ATTR_SCOPE_THREAD};
static struct attribute *_Atomic made[MOST_ATTRIBUTES];

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void drop_lock(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void keep_whole_in_forks(void) {
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

struct attribute *attribute_at(cali_id_t id) {
    if (id == REGION_ATTRIBUTE)
        return &regions;
    return id < MOST_ATTRIBUTES ? atomic_load_explicit(&made[id], memory_order_acquire) : NULL;
}

static struct label *find_label(uint32_t family, const char *text) {
    struct label **found = map_find(&labels, label_identity(family, span_of(text)));
    return found ? *found : NULL;
}

/* `size` is that of a struct that starts with the label. */
static struct label *add_label(uint32_t family, const char *text, size_t size) {
    uint64_t identity = label_identity(family, span_of(text));
    size_t text_size = strlen(text) + 1;
    struct label *label = calloc(1, size + text_size);
    struct label **place = label ? map_insert(&labels, identity) : NULL;
    if (!place) {
        free(label);
        return NULL;
    }
    label->identity = identity;
    label->text = memcpy((char *)label + size, text, text_size);
    return *place = label;
}

static struct attribute *find_locked(const char *name) {
    return strcmp(name, regions.label.text) == 0
               ? &regions
               : (struct attribute *)find_label(MPELOG_FAMILY_ATTRIBUTE, name);
}

struct attribute *attribute_find(const char *name) {
    take_lock();
    struct attribute *attribute = name ? find_locked(name) : NULL;
    drop_lock();
    return attribute;
}

struct attribute *pair_at(const struct pairs *pairs, size_t index, cali_variant_t *value) {
    struct attribute *key = pairs->keys && pairs->values ? attribute_at(pairs->keys[index]) : NULL;
    *value = cali_make_empty_variant();
    if (key && pairs->is_old) {
        const void *data = ((const void *const *)pairs->values)[index];
        size_t size = pairs->sizes                            ? pairs->sizes[index]
                      : data && key->type == CALI_TYPE_STRING ? strlen(data)
                                                              : 0;
        *value = cali_make_variant(key->type, data, size);
    } else if (key) {
        *value = ((const cali_variant_t *)pairs->values)[index];
    }
    if (!cali_variant_is_empty(*value))
        return key;
    run_count(CLOG_BAD_ARGUMENTS);
    return NULL;
}

static void keep_metadata(struct attribute *attribute, const struct pairs *metadata) {
    struct bytes room = {0};
    for (size_t index = 0; index < metadata->count; index++) {
        cali_variant_t value;
        const struct attribute *key = pair_at(metadata, index, &value);
        if (!key)
            continue;
        bytes_span(&attribute->metadata, span_of(key->label.text));
        bytes_span(&attribute->metadata, value_as_text(value, &room));
    }
    bytes_free(&room);
}

static int with_scope(int properties) {
    if (properties & CALI_ATTR_GLOBAL)
        return (properties & ~CALI_ATTR_SCOPE_MASK) | CALI_ATTR_SCOPE_PROCESS;
    return properties & CALI_ATTR_SCOPE_MASK ? properties : properties | CALI_ATTR_SCOPE_THREAD;
}

static struct attribute *add_attribute(const char *name, cali_attr_type type, int properties,
                                       const struct pairs *metadata) {
    struct attribute *attribute =
        attribute_count < MOST_ATTRIBUTES
            ? (struct attribute *)add_label(MPELOG_FAMILY_ATTRIBUTE, name, sizeof *attribute)
            : NULL;
    if (!attribute)
        return NULL;
    attribute->id = attribute_count++;
    attribute->type = type;
    attribute->properties = with_scope(properties);
    if (metadata)
        keep_metadata(attribute, metadata);
    made[attribute->id] = attribute;
    return attribute;
}

struct attribute *attribute_create(const char *name, cali_attr_type type, int properties,
                                   const struct pairs *metadata) {
    control_start();
    if (!name || !*name) {
        run_count(CLOG_BAD_ARGUMENTS);
        return NULL;
    }
    int saved_errno = errno;
    take_lock();
    struct attribute *attribute = find_locked(name);
    if (!attribute && type_word(type) && type != CALI_TYPE_INV)
        attribute = add_attribute(name, type, properties, metadata);
    bool is_full = attribute_count == MOST_ATTRIBUTES;
    drop_lock();
    if (attribute)
        attribute_define(attribute);
    else
        run_count(CLOG_BAD_ARGUMENTS);
    if (!attribute && is_full)
        SAY_ONCE("a process can have %d attributes; '%.100s' and later ones are not logged",
                 MOST_ATTRIBUTES, name);
    errno = saved_errno;
    return attribute;
}

static void define_row(const struct attribute *attribute) {
    run_define((struct clog_definition){
        .type = CLOG_DEFINE_ATTRIBUTE,
        .numbers = {[ATTRIBUTE_PROPERTIES] = (uint32_t)attribute->properties},
        .texts = {[ATTRIBUTE_NAME] = span_of(attribute->label.text),
                  [ATTRIBUTE_TYPE] = span_of(type_word(attribute->type)),
                  [ATTRIBUTE_VALUE] = bytes_as_span(&attribute->global_value)}});
}

void attribute_define(struct attribute *attribute) {
    uint64_t run = run_number();
    if (attribute->label.defined_in == run || attribute->properties & CALI_ATTR_HIDDEN)
        return;
    take_lock();
    struct span name = span_of(attribute->label.text);
    run_define(label_definition(MPELOG_FAMILY_ATTRIBUTE, name));
    define_row(attribute);
    struct cursor pairs = bytes_cursor(&attribute->metadata);
    while (!attribute->metadata.failed && cursor_left(&pairs) > 0) {
        struct span key = cursor_span(&pairs), value = cursor_span(&pairs);
        run_define((struct clog_definition){
            .type = CLOG_DEFINE_METADATA,
            .texts = {
                [METADATA_ATTRIBUTE] = name, [METADATA_KEY] = key, [METADATA_VALUE] = value}});
    }
    attribute->label.defined_in = run;
    drop_lock();
}

void attribute_set_global(struct attribute *attribute, struct span value) {
    attribute_define(attribute);
    take_lock();
    attribute->global_value.size = 0;
    bytes_append(&attribute->global_value, value.data, value.size);
    define_row(attribute);
    drop_lock();
}

struct label *region_label(const char *name) {
    int saved_errno = errno;
    take_lock();
    struct label *label = find_label(MPELOG_FAMILY_REGION, name);
    if (!label && region_count >= MOST_REGION_NAMES) {
        SAY_ONCE("a process can have %d names of regions; later ones are logged as 'other regions'",
                 MOST_REGION_NAMES);
        name = "other regions";
        label = find_label(MPELOG_FAMILY_REGION, name);
    }
    if (!label) {
        label = add_label(MPELOG_FAMILY_REGION, name, sizeof *label);
        region_count++;
    }
    drop_lock();
    errno = saved_errno;
    return label;
}

void region_define(struct label *region) {
    uint64_t run = run_number();
    attribute_define(&regions);
    run_define(label_definition(MPELOG_FAMILY_REGION, span_of(region->text)));
    region->defined_in = run;
}
