/* Caliper's C annotations, recorded by mpelog. Link with -lmpelog. doc/reference/annotations.md
 * says what each becomes in the log. Any thread may call these, before MPI_Init or with no MPI. */
#ifndef MPELOG_CALI_H
#define MPELOG_CALI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t cali_id_t;
#define CALI_INV_ID UINT64_MAX

typedef enum {
    CALI_TYPE_INV,
    CALI_TYPE_USR,
    CALI_TYPE_INT,
    CALI_TYPE_UINT,
    CALI_TYPE_STRING,
    CALI_TYPE_ADDR,
    CALI_TYPE_DOUBLE,
    CALI_TYPE_BOOL,
    CALI_TYPE_TYPE,
    CALI_TYPE_PTR
} cali_attr_type;

typedef enum {
    CALI_ATTR_DEFAULT = 0,
    CALI_ATTR_ASVALUE = 1, /* one value and no stack */
    CALI_ATTR_NOMERGE = 2,
    CALI_ATTR_SCOPE_PROCESS = 12, /* one stack for all threads */
    CALI_ATTR_SCOPE_THREAD = 20,
    CALI_ATTR_SCOPE_TASK = 24,
    CALI_ATTR_SKIP_EVENTS = 64,
    CALI_ATTR_HIDDEN = 128, /* not logged */
    CALI_ATTR_NESTED = 256, /* a part of the path of regions */
    CALI_ATTR_GLOBAL = 512, /* a fact about the run */
    CALI_ATTR_UNALIGNED = 1024,
    CALI_ATTR_AGGREGATABLE = 2048,
    CALI_ATTR_LEVEL_1 = 0x10000,
    CALI_ATTR_LEVEL_2 = 0x20000,
    CALI_ATTR_LEVEL_3 = 0x30000,
    CALI_ATTR_LEVEL_4 = 0x40000,
    CALI_ATTR_LEVEL_5 = 0x50000,
    CALI_ATTR_LEVEL_6 = 0x60000,
    CALI_ATTR_LEVEL_7 = 0x70000
} cali_attr_properties;
#define CALI_ATTR_SCOPE_MASK 60
#define CALI_ATTR_LEVEL_MASK 0x70000

typedef enum {
    CALI_SCOPE_PROCESS = 1,
    CALI_SCOPE_THREAD = 2,
    CALI_SCOPE_TASK = 4,
    CALI_SCOPE_CHANNEL = 8
} cali_context_scope_t;

typedef enum { CALI_FLUSH_CLEAR_BUFFERS = 1 } cali_flush_opt;

typedef enum {
    CALI_SUCCESS,
    CALI_EBUSY,
    CALI_ELOCKED,
    CALI_EINV,  /* no such attribute, or a NULL */
    CALI_ETYPE, /* the attribute has another type */
    CALI_ESTACK /* nothing is open, or something else */
} cali_err;

/* A typed value. It points to a string, and does not own it. */
typedef struct {
    uint64_t type_and_size;
    union {
        uint64_t v_uint;
        bool v_bool;
        double v_double;
        int64_t v_int;
        cali_attr_type v_type;
        void *unmanaged_ptr;
        const void *unmanaged_const_ptr;
    } value;
} cali_variant_t;

/* `size` counts for strings and raw bytes only. CALI_TYPE_INT is read as an int. */
cali_variant_t cali_make_variant(cali_attr_type type, const void *ptr, size_t size);
cali_variant_t cali_make_empty_variant(void);
cali_variant_t cali_make_variant_from_int(int value);
cali_variant_t cali_make_variant_from_int64(int64_t value);
cali_variant_t cali_make_variant_from_uint(uint64_t value);
cali_variant_t cali_make_variant_from_double(double value);
cali_variant_t cali_make_variant_from_bool(bool value);
cali_variant_t cali_make_variant_from_string(const char *value);
cali_variant_t cali_make_variant_from_type(cali_attr_type value);
cali_variant_t cali_make_variant_from_ptr(void *value);

bool cali_variant_is_empty(cali_variant_t variant);
cali_attr_type cali_variant_get_type(cali_variant_t variant);
size_t cali_variant_get_size(cali_variant_t variant);
const void *cali_variant_get_data(const cali_variant_t *variant);
/* Numbers convert to each other. Anything else gives 0, and false in `*ok` unless that is NULL. */
int cali_variant_to_int(cali_variant_t variant, bool *ok);
int64_t cali_variant_to_int64(cali_variant_t variant, bool *ok);
uint64_t cali_variant_to_uint(cali_variant_t variant, bool *ok);
double cali_variant_to_double(cali_variant_t variant, bool *ok);
bool cali_variant_to_bool(cali_variant_t variant, bool *ok);
cali_attr_type cali_variant_to_type(cali_variant_t variant, bool *ok);

/* These return an attribute that has the name already as it is. */
cali_id_t cali_create_attribute(const char *name, cali_attr_type type, int properties);
cali_id_t cali_create_attribute_with_metadata(const char *name, cali_attr_type type, int properties,
                                              int n, const cali_id_t meta_attrs[],
                                              const cali_variant_t meta_vals[]);
cali_id_t cali_make_loop_iteration_attribute(const char *name);
cali_id_t cali_find_attribute(const char *name);
const char *cali_attribute_name(cali_id_t attr);
cali_attr_type cali_attribute_type(cali_id_t attr);
int cali_attribute_properties(cali_id_t attr);
/* A string lasts until the attribute's next update, and is terminated. */
cali_variant_t cali_get(cali_id_t attr);

/* Begin pushes a value, end pops one, and set replaces the innermost. Strings are copied. */
cali_err cali_begin(cali_id_t attr);
cali_err cali_begin_int(cali_id_t attr, int value);
cali_err cali_begin_double(cali_id_t attr, double value);
cali_err cali_begin_string(cali_id_t attr, const char *value);
cali_err cali_set(cali_id_t attr, const void *value, size_t size);
cali_err cali_set_int(cali_id_t attr, int value);
cali_err cali_set_double(cali_id_t attr, double value);
cali_err cali_set_string(cali_id_t attr, const char *value);
cali_err cali_end(cali_id_t attr);
cali_err cali_safe_end_string(cali_id_t attr, const char *value);

cali_err cali_begin_byname(const char *name);
cali_err cali_begin_int_byname(const char *name, int value);
cali_err cali_begin_double_byname(const char *name, double value);
cali_err cali_begin_string_byname(const char *name, const char *value);
cali_err cali_set_int_byname(const char *name, int value);
cali_err cali_set_double_byname(const char *name, double value);
cali_err cali_set_string_byname(const char *name, const char *value);
cali_err cali_end_byname(const char *name);

void cali_begin_region(const char *name);
void cali_end_region(const char *name);
void cali_begin_phase(const char *name);
void cali_end_phase(const char *name);
void cali_begin_comm_region(const char *name);
void cali_end_comm_region(const char *name);
const char *cali_get_current_region_or(const char *alt);

void cali_set_global_int_byname(const char *name, int value);
void cali_set_global_uint_byname(const char *name, uint64_t value);
void cali_set_global_double_byname(const char *name, double value);
void cali_set_global_string_byname(const char *name, const char *value);

/* An event with up to 64 pairs. */
void cali_push_snapshot(int scope, int n, const cali_id_t attrs[], const cali_variant_t vals[]);

void cali_config_preset(const char *key, const char *value);
void cali_config_set(const char *key, const char *value);
void cali_config_allow_read_env(int allow);
/* With no MPI, writes the log so far. An MPI program's is written in MPI_Finalize. */
void cali_flush(int flush_opts);
void cali_init(void);
int cali_is_initialized(void);

/* The rest serves the macros, and the arguments of Caliper 1: pointers to values, and their sizes.
 */
cali_id_t cali_mpelog_begin_loop(const char *name);
void cali_mpelog_end_loop(void);
/* After `vals` comes either CALI_MPELOG_NO_SIZES, or the sizes. */
#define CALI_MPELOG_NO_SIZES ((const size_t *)1)
cali_id_t cali_mpelog_create_attribute(const char *name, cali_attr_type type, int properties, int n,
                                       const cali_id_t attrs[], const void *vals, ...);
void cali_mpelog_push_snapshot(int scope, int n, const cali_id_t attrs[], const void *vals, ...);

#ifdef __cplusplus
}

extern "C++" {
inline cali_id_t cali_create_attribute_with_metadata(const char *name, cali_attr_type type,
                                                     int properties, int n, const cali_id_t attrs[],
                                                     const void *const vals[],
                                                     const size_t sizes[]) {
    return cali_mpelog_create_attribute(name, type, properties, n, attrs, vals, sizes);
}

inline void cali_push_snapshot(int scope, int n, const cali_id_t attrs[], const void *const vals[],
                               const size_t sizes[]) {
    cali_mpelog_push_snapshot(scope, n, attrs, vals, sizes);
}
}
#else
/* Counting the arguments would fail on the commas of a compound literal. */
#define cali_create_attribute_with_metadata(...)                                                   \
    cali_mpelog_create_attribute(__VA_ARGS__, CALI_MPELOG_NO_SIZES)
#define cali_push_snapshot(...) cali_mpelog_push_snapshot(__VA_ARGS__, CALI_MPELOG_NO_SIZES)
#endif

#include "cali_macros.h"

#endif
