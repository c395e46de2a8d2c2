/* Makes, compares, prints and takes apart interval records. */
#include "api/slog/interval_record.h"

#include "api/slog/refuse.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

enum { PLACE_SIZE = 7, COUNT_SIZE = 2, VALUE_SIZE = 4, RECTYPES = 256 };

const SLOG_uint32 SLOG_typesz[] = {[min_IntvlRec] = IREC_LEAST_SIZE};

static const struct SLOG_vectors *vectors_of(const SLOG_intvlrec_t *irec) {
    static const struct SLOG_vectors none;
    return irec->vectors ? irec->vectors : &none;
}

size_t irec_arg_count(const SLOG_intvlrec_t *irec) {
    return vectors_of(irec)->words.count - vectors_of(irec)->count;
}

static size_t size_with(const SLOG_intvlrec_t *irec, size_t assocs, size_t vectors, size_t args) {
    size_t counts = irec_is_static(irec) ? 0 : (assocs > 0) + (vectors > 0) + vectors;
    return IREC_LEAST_SIZE + (irec_is_arrow(irec) ? PLACE_SIZE : 0) + counts * COUNT_SIZE +
           (assocs + args) * VALUE_SIZE;
}

static size_t size_of(const SLOG_intvlrec_t *irec) {
    return size_with(irec, irec->N_assocs, vectors_of(irec)->count, irec_arg_count(irec));
}

static bool size_fits(size_t size, struct error *error) {
    return size <= USHRT_MAX ||
           fail(error, "a record of %zu bytes is past the limit of %d", size, USHRT_MAX);
}

bool irec_measure(SLOG_intvlrec_t *irec, struct error *error) {
    if (!size_fits(size_of(irec), error))
        return false;
    irec->bytesize = (SLOG_bytesize_t)size_of(irec);
    return true;
}

const char *irec_fault(const SLOG_intvlrec_t *irec) {
    if (!irec)
        return "is NULL";
    if (irec->bytesize == 0)
        return "is empty: call SLOG_Irec_SetMinRec first";
    if (irec->rectype >= RECTYPES)
        return "has a rectype above 255";
    if (irec->bebits[0] > 1 || irec->bebits[1] > 1)
        return "has a bebit that is neither 0 nor 1";
    if (irec->bytesize != size_of(irec) || (irec->N_assocs && !irec->assocs) ||
        (irec_is_static(irec) && vectors_of(irec)->count > 1))
        return "has a bytesize that does not fit its content";
    return NULL;
}

void irec_clear(SLOG_intvlrec_t *irec) {
    if (irec->vectors)
        free(irec->vectors->words.items);
    free(irec->vectors);
    free(irec->assocs);
    *irec = (SLOG_intvlrec_t){0};
}

static void *copy_of(const void *data, size_t size) {
    void *copy = size ? malloc(size) : NULL;
    return copy ? memcpy(copy, data, size) : NULL;
}

bool irec_set_assocs(SLOG_intvlrec_t *irec, size_t count, const SLOG_assoc_t *assocs,
                     struct error *error) {
    if (!size_fits(size_with(irec, count, vectors_of(irec)->count, irec_arg_count(irec)), error))
        return false;
    SLOG_assoc_t *copy = copy_of(assocs, count * sizeof *assocs);
    if (count && !copy)
        return fail_memory(error);
    free(irec->assocs);
    irec->assocs = copy;
    irec->N_assocs = (SLOG_N_assocs_t)count;
    return irec_measure(irec, error);
}

bool irec_add_vector(SLOG_intvlrec_t *irec, size_t count, const SLOG_arg_t *args,
                     struct error *error) {
    if (count == 0)
        return true;
    size_t kept_vectors = irec_is_static(irec) ? 0 : vectors_of(irec)->count;
    size_t kept_args = irec_is_static(irec) ? 0 : irec_arg_count(irec);
    if (!size_fits(size_with(irec, irec->N_assocs, kept_vectors + 1, kept_args + count), error))
        return false;
    if (!irec->vectors)
        irec->vectors = calloc(1, sizeof *irec->vectors);
    struct SLOG_vectors *vectors = irec->vectors;
    size_t at = kept_vectors + kept_args;
    if (!vectors || !ARRAY_RESERVE(vectors->words, at + 1 + count) || !vectors->words.items)
        return fail_memory(error);
    vectors->words.items[at] = (SLOG_arg_t)count;
    memcpy(&vectors->words.items[at + 1], args, count * sizeof *args);
    vectors->words.count = at + 1 + count;
    *vectors = (struct SLOG_vectors){.words = vectors->words, .count = kept_vectors + 1};
    return irec_measure(irec, error);
}

SLOG_intvlrec_t *SLOG_Irec_Create(void) {
    SLOG_intvlrec_t *irec = calloc(1, sizeof *irec);
    if (!irec)
        REFUSE("out of memory");
    return irec;
}

void SLOG_Irec_Free(SLOG_intvlrec_t *irec) {
    if (irec)
        irec_clear(irec);
    free(irec);
}

static bool copy_lists(SLOG_intvlrec_t *copy, const SLOG_intvlrec_t *irec) {
    const struct SLOG_vectors *vectors = vectors_of(irec);
    size_t words = vectors->words.count;
    copy->assocs =
        irec->assocs ? copy_of(irec->assocs, irec->N_assocs * sizeof *irec->assocs) : NULL;
    copy->vectors = words ? calloc(1, sizeof *vectors) : NULL;
    if (copy->vectors)
        *copy->vectors = (struct SLOG_vectors){
            .words = {copy_of(vectors->words.items, words * sizeof(SLOG_arg_t)), words, words},
            .count = vectors->count};
    return (copy->assocs || !irec->assocs || !irec->N_assocs) &&
           (!words || (copy->vectors && copy->vectors->words.items));
}

SLOG_intvlrec_t *SLOG_Irec_Copy(const SLOG_intvlrec_t *irec) {
    SLOG_intvlrec_t *copy = irec ? copy_of(irec, sizeof *irec) : NULL;
    if (copy && copy_lists(copy, irec))
        return copy;
    SLOG_Irec_Free(copy);
    REFUSE(irec ? "out of memory" : "the record is NULL");
    return NULL;
}

int SLOG_Irec_SetMinRec(SLOG_intvlrec_t *irec, SLOG_rectype_t rectype, SLOG_intvltype_t intvltype,
                        SLOG_bebit_t bebit_0, SLOG_bebit_t bebit_1, SLOG_starttime_t starttime,
                        SLOG_duration_t duration, SLOG_nodeID_t node, SLOG_cpuID_t cpu,
                        SLOG_threadID_t thread, SLOG_iaddr_t instr_addr, ...) {
    SLOG_intvlrec_t fresh = {.rectype = rectype,
                             .intvltype = intvltype,
                             .bebits = {bebit_0, bebit_1},
                             .starttime = starttime,
                             .duration = duration,
                             .origID = {node, cpu, thread},
                             .instr_addr = instr_addr};
    fresh.bytesize = (SLOG_bytesize_t)size_of(&fresh);
    if (!irec || irec_fault(&fresh))
        return REFUSE("the record %s", irec_fault(irec ? &fresh : NULL));
    if (irec_is_arrow(&fresh)) {
        va_list arguments;
        va_start(arguments, instr_addr);
        fresh.destID.node = (SLOG_nodeID_t)va_arg(arguments, int);
        fresh.destID.cpu = (SLOG_cpuID_t)va_arg(arguments, int);
        fresh.destID.thread = va_arg(arguments, SLOG_threadID_t);
        va_end(arguments);
    }
    irec_clear(irec);
    *irec = fresh;
    return SLOG_SUCCESS;
}

int SLOG_Irec_SetDestTaskLabel(SLOG_intvlrec_t *irec, SLOG_nodeID_t node, SLOG_cpuID_t cpu,
                               SLOG_threadID_t thread) {
    if (irec_fault(irec))
        return REFUSE("the record %s", irec_fault(irec));
    if (!irec_is_arrow(irec))
        return REFUSE("rectype %d is a state, and only an arrow has a destination", irec->rectype);
    irec->destID = (SLOG_taskID_t){node, cpu, thread};
    return SLOG_SUCCESS;
}

#define GIVE(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)

int SLOG_Irec_GetMinRec(const SLOG_intvlrec_t *irec, SLOG_rectype_t *rectype,
                        SLOG_intvltype_t *intvltype, SLOG_bebit_t *bebit_0, SLOG_bebit_t *bebit_1,
                        SLOG_starttime_t *starttime, SLOG_duration_t *duration, SLOG_nodeID_t *node,
                        SLOG_cpuID_t *cpu, SLOG_threadID_t *thread, SLOG_iaddr_t *instr_addr, ...) {
    if (irec_fault(irec))
        return REFUSE("the record %s", irec_fault(irec));
    GIVE(rectype, irec->rectype);
    GIVE(intvltype, irec->intvltype);
    GIVE(bebit_0, irec->bebits[0]);
    GIVE(bebit_1, irec->bebits[1]);
    GIVE(starttime, irec->starttime);
    GIVE(duration, irec->duration);
    GIVE(node, irec->origID.node);
    GIVE(cpu, irec->origID.cpu);
    GIVE(thread, irec->origID.thread);
    GIVE(instr_addr, irec->instr_addr);
    if (irec_is_arrow(irec)) {
        va_list arguments;
        va_start(arguments, instr_addr);
        node = va_arg(arguments, SLOG_nodeID_t *);
        cpu = va_arg(arguments, SLOG_cpuID_t *);
        thread = va_arg(arguments, SLOG_threadID_t *);
        va_end(arguments);
        GIVE(node, irec->destID.node);
        GIVE(cpu, irec->destID.cpu);
        GIVE(thread, irec->destID.thread);
    }
    return SLOG_SUCCESS;
}

static int give_values(const SLOG_uint32 *values, size_t count, size_t capacity, SLOG_uint32 *out) {
    for (size_t index = 0; index < count && index < capacity; index++)
        out[index] = values[index];
    return count <= capacity ? (int)count : SLOG_EOF;
}

int SLOG_Irec_GetAssocs(const SLOG_intvlrec_t *irec, SLOG_N_assocs_t capacity,
                        SLOG_assoc_t *assocs) {
    if (irec_fault(irec))
        return REFUSE("the record %s", irec_fault(irec));
    return give_values(irec->assocs, irec->N_assocs, assocs ? capacity : 0, assocs);
}

int SLOG_Irec_GetArgs(const SLOG_intvlrec_t *irec, SLOG_N_args_t capacity, SLOG_arg_t *args) {
    if (irec_fault(irec))
        return REFUSE("the record %s", irec_fault(irec));
    struct SLOG_vectors *vectors = irec->vectors;
    if (!vectors)
        return 0;
    int room = args ? capacity : 0;
    bool is_retry = vectors->refused_capacity && room >= vectors->refused_capacity;
    size_t at = is_retry ? vectors->refused : vectors->next;
    vectors->next = vectors->refused_capacity = 0;
    if (at == vectors->words.count)
        return 0;
    const SLOG_arg_t *vector = &vectors->words.items[at];
    vectors->next = at + 1 + vector[0];
    int length = give_values(vector + 1, vector[0], (size_t)room, args);
    if (length == SLOG_EOF) {
        vectors->refused = at;
        vectors->refused_capacity = room + 1;
    }
    return length;
}

static void print_place(SLOG_taskID_t place, FILE *out) {
    fprintf(out, "( %d %d %u ) ", place.node, place.cpu, place.thread);
}

static void print_values(const char *brackets, const SLOG_uint32 *values, size_t count, FILE *out) {
    fprintf(out, "%c ", brackets[0]);
    for (size_t index = 0; index < count; index++)
        fprintf(out, "%u ", values[index]);
    fprintf(out, "%c ", brackets[1]);
}

int SLOG_Irec_Print(const SLOG_intvlrec_t *irec, FILE *out) {
    if (!irec || !out)
        return REFUSE("the %s is NULL", irec ? "file" : "record");
    fprintf(out, "%d %d %d ( %d, %d ) " fmt_stime_t " " fmt_dura_t " ", irec->bytesize,
            irec->rectype, irec->intvltype, irec->bebits[0], irec->bebits[1], irec->starttime,
            irec->duration);
    print_place(irec->origID, out);
    if (irec_is_arrow(irec))
        print_place(irec->destID, out);
    fprintf(out, " " fmt_iaddr_t " ", irec->instr_addr);
    print_values("{}", irec->assocs, irec->assocs ? irec->N_assocs : 0, out);
    const struct SLOG_vectors *vectors = vectors_of(irec);
    for (size_t at = 0; at < vectors->words.count; at += 1 + vectors->words.items[at])
        print_values("[]", &vectors->words.items[at + 1], vectors->words.items[at], out);
    return ferror(out) ? REFUSE("cannot write to the file") : SLOG_SUCCESS;
}

int SLOG_Irec_IsEmpty(const SLOG_intvlrec_t *irec) {
    return !irec || irec->bytesize == 0;
}

int SLOG_Irec_IsConsistent(const SLOG_intvlrec_t *irec) {
    return irec_fault(irec) == NULL;
}

static bool same_place(SLOG_taskID_t left, SLOG_taskID_t right) {
    return left.node == right.node && left.cpu == right.cpu && left.thread == right.thread;
}

static bool same_values(const SLOG_uint32 *left, const SLOG_uint32 *right, size_t count) {
    return count == 0 || (left && right && memcmp(left, right, count * sizeof *left) == 0);
}

int SLOG_Irec_IsEqualTo(const SLOG_intvlrec_t *left, const SLOG_intvlrec_t *right) {
    if (!left || !right)
        return SLOG_FALSE;
    const struct SLOG_vectors *ours = vectors_of(left), *theirs = vectors_of(right);
    return left->bytesize == right->bytesize && left->rectype == right->rectype &&
           left->intvltype == right->intvltype && left->bebits[0] == right->bebits[0] &&
           left->bebits[1] == right->bebits[1] && left->starttime == right->starttime &&
           left->duration == right->duration && same_place(left->origID, right->origID) &&
           (!irec_is_arrow(left) || same_place(left->destID, right->destID)) &&
           left->instr_addr == right->instr_addr && left->N_assocs == right->N_assocs &&
           same_values(left->assocs, right->assocs, left->N_assocs) &&
           ours->words.count == theirs->words.count &&
           same_values(ours->words.items, theirs->words.items, ours->words.count);
}
