/* Communicators, windows and files. OTF2 numbers a peer within its communicator, and knows no
 * process of another job, so groups leave those out.
 *
 * ViTE reads no groups, and takes a message's peer for a world rank. Scalasca ignores the flag by
 * which a group can say that it is one. So the messages of a communicator that numbers its members
 * otherwise go on a twin that has all ranks, on which both read the same peer. */
#include "base/hash.h"
#include "export/otf2/writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* OTF2's group 0 lists the ranks' locations, so ours are numbered one higher there. */
enum { ALL_LOCATIONS = 0, WORLD_GROUP = 0 };

static mpelog_range within_job(mpelog_range range) {
    if (range.stride == 0 && range.first < 0)
        range.count = 0;
    for (; range.count > 0 && range.first < 0; range.count--)
        range.first += range.count > 1 ? range.stride : 0;
    while (range.count > 0 && range.first + (int64_t)range.stride * (range.count - 1) < 0)
        range.count--;
    return range;
}

/* Duplicates of one communicator share their group. */
static uint32_t group_of(struct otf2_writer *writer, const mpelog_range *ranges, size_t first,
                         size_t end) {
    struct otf2_comms *comms = &writer->comms;
    struct otf2_group group = {comms->ranges.count, 0};
    uint64_t hash = 0;
    int64_t members = 0;
    for (size_t index = first; index < end; index++) {
        mpelog_range range = within_job(ranges[index]);
        members += range.count;
        if (range.count == 0 || members > writer->ranks)
            continue;
        if (!ARRAY_PUSH(comms->ranges, range))
            return fail_memory(writer->export->error);
        hash = hash_span(hash, (struct span){(const char *)&range, sizeof range});
        group.range_count++;
    }
    uint32_t *known = map_insert(&comms->groups_by_hash, hash);
    if (known && *known) {
        comms->ranges.count = group.first_range;
        return *known - 1;
    }
    if (!known || !ARRAY_PUSH(comms->groups, group))
        return fail_memory(writer->export->error);
    *known = (uint32_t)comms->groups.count;
    return *known - 1;
}

static uint64_t size_of(const mpelog_range *ranges, size_t first, size_t end) {
    uint64_t size = 0;
    for (size_t index = first; index < end; index++)
        size += (uint64_t)ranges[index].count;
    return size;
}

static bool has_world_order(const struct otf2_comms *comms, uint32_t index) {
    const struct otf2_group *group = &comms->groups.items[index];
    int64_t next = 0;
    for (size_t at = 0; at < group->range_count; at++) {
        const mpelog_range *range = &comms->ranges.items[group->first_range + at];
        if (range->first != next || (range->count > 1 && range->stride != 1))
            return false;
        next += range->count;
    }
    return true;
}

static void add_comm(struct otf2_writer *writer, const mpelog_comm *row, uint32_t object) {
    struct otf2_comms *comms = &writer->comms;
    char number[48];
    snprintf(number, sizeof number, "comm %" PRId64, row->id);
    const char *text = text_set_keep(&comms->names, *row->name ? row->name : number);
    struct otf2_comm comm = {.kind = row->kind,
                             .id = (OTF2_CommRef)comms->all.count,
                             .object = object,
                             .name = otf2_string(writer, text ? text : ""),
                             .text = text,
                             .world_twin = OTF2_UNDEFINED_COMM};
    size_t end = members_are_ranks(row, writer->ranks) ? row->range_count : 0, middle = end;
    if (row->kind == MPELOG_INTERCOMM && row->first_group_ranges < end)
        middle = row->first_group_ranges;
    comm.groups[0] = comm.groups[1] = group_of(writer, row->ranges, 0, middle);
    comm.sizes[0] = comm.sizes[1] = size_of(row->ranges, 0, middle);
    if (row->kind == MPELOG_INTERCOMM) {
        comm.groups[1] = group_of(writer, row->ranges, middle, end);
        comm.sizes[1] = size_of(row->ranges, middle, end);
    } else if (export_goes_on(writer->export)) {
        comm.has_world_order = has_world_order(comms, comm.groups[0]);
    }
    uint32_t *place = map_insert(&comms->by_id, (uint64_t)row->id);
    if (text && place && ARRAY_PUSH(comms->all, comm))
        *place = (uint32_t)comms->all.count;
    else
        fail_memory(writer->export->error);
}

void otf2_load_comms(struct otf2_writer *writer) {
    writer->comms.by_id = writer->comms.groups_by_hash = MAP_OF(uint32_t);
    writer->comms.stand_in = OTF2_UNDEFINED_COMM;
    group_of(writer, &(mpelog_range){0, 1, writer->ranks}, 0, 1);
    uint32_t windows = 0, files = 0;
    mpelog_rows *rows = mpelog_rows_open(writer->export->log, MPELOG_TABLE_COMM);
    for (const mpelog_comm *row; export_goes_on(writer->export) && (row = mpelog_rows_next(rows));)
        add_comm(writer, row,
                 row->kind == MPELOG_WINDOW ? windows++
                 : row->kind == MPELOG_FILE ? files++
                                            : 0);
    mpelog_rows_close(rows);
}

static uint32_t place_in_group(const struct otf2_comms *comms, uint32_t index, int32_t rank) {
    const struct otf2_group *group = &comms->groups.items[index];
    int64_t place =
        member_place(comms->ranges.items + group->first_range, group->range_count, rank);
    return place < 0 ? OTF2_UNDEFINED_UINT32 : (uint32_t)place;
}

static bool is_member(const struct otf2_comms *comms, uint32_t group, int32_t rank) {
    return place_in_group(comms, group, rank) != OTF2_UNDEFINED_UINT32;
}

const struct otf2_comm *otf2_comm_of(const struct otf2_comms *comms, const mpelog_record *record) {
    const uint32_t *place = map_find(&comms->by_id, (uint64_t)record->comm);
    if (!(record->fields & MPELOG_HAS_COMM) || !place)
        return NULL;
    const struct otf2_comm *comm = &comms->all.items[*place - 1];
    return is_member(comms, comm->groups[0], record->rank) ||
                   is_member(comms, comm->groups[1], record->rank)
               ? comm
               : NULL;
}

uint32_t otf2_rank_in(const struct otf2_comms *comms, const struct otf2_comm *comm, int32_t own,
                      int32_t other) {
    bool is_in_first = comm->kind == MPELOG_INTERCOMM && is_member(comms, comm->groups[0], own);
    return place_in_group(comms, comm->groups[is_in_first], other);
}

struct membership otf2_membership(const struct otf2_comms *comms, const struct otf2_comm *comm,
                                  int32_t rank) {
    bool is_in_first = is_member(comms, comm->groups[0], rank);
    return (struct membership){comm->kind == MPELOG_INTERCOMM, comm->sizes[is_in_first],
                               place_in_group(comms, comm->groups[!is_in_first], rank)};
}

static OTF2_CommRef add_twin(struct otf2_writer *writer, const char *name, const char *ending) {
    struct otf2_comms *comms = &writer->comms;
    char *text;
    if (asprintf(&text, "%s%s", name, ending) < 0)
        return fail_memory(writer->export->error);
    OTF2_StringRef string = otf2_string(writer, text);
    free(text);
    if (!ARRAY_PUSH(comms->twins, string))
        return fail_memory(writer->export->error);
    return (OTF2_CommRef)(comms->all.count + comms->twins.count - 1);
}

OTF2_CommRef otf2_message_comm(struct otf2_writer *writer, const mpelog_record *message) {
    struct otf2_comms *comms = &writer->comms;
    const struct otf2_comm *comm = otf2_comm_of(comms, message);
    if (!comm || otf2_rank_in(comms, comm, message->rank, message->peer) == OTF2_UNDEFINED_UINT32) {
        if (comms->stand_in == OTF2_UNDEFINED_COMM)
            comms->stand_in = add_twin(writer, "no communicator", "");
        return comms->stand_in;
    }
    if (!comm->has_world_order && comm->world_twin == OTF2_UNDEFINED_COMM)
        comms->all.items[comm->id].world_twin = add_twin(writer, comm->text, ", by world rank");
    return comm->has_world_order ? comm->id : comm->world_twin;
}

static void define_groups(struct otf2_writer *writer, uint64_t *members) {
    const struct otf2_comms *comms = &writer->comms;
    OTF2_StringRef no_name = otf2_string(writer, "");
    for (int32_t rank = 0; rank < writer->ranks; rank++)
        members[rank] = (uint64_t)rank;
    OTF2_GlobalDefWriter_WriteGroup(writer->definitions, ALL_LOCATIONS, no_name,
                                    OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, (uint32_t)writer->ranks, members);
    for (uint32_t index = 0; index < comms->groups.count && export_goes_on(writer->export);
         index++) {
        const struct otf2_group *group = &comms->groups.items[index];
        uint32_t count = 0;
        for (size_t at = 0; at < group->range_count; at++) {
            mpelog_range range = comms->ranges.items[group->first_range + at];
            for (int64_t step = 0; step < range.count; step++)
                members[count++] = (uint64_t)(range.first + step * range.stride);
        }
        OTF2_GlobalDefWriter_WriteGroup(writer->definitions, index + 1, no_name,
                                        OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
                                        OTF2_GROUP_FLAG_NONE, count, members);
    }
}

/* The log does not say how a file was opened, so its handle is there from the start. */
static void define_file(struct otf2_writer *writer, const struct otf2_comm *comm) {
    OTF2_GlobalDefWriter *out = writer->definitions;
    if (comm->object == 0) {
        OTF2_StringRef name = otf2_string(writer, "MPI-IO");
        OTF2_GlobalDefWriter_WriteIoParadigm(out, MPI_IO_PARADIGM, name, name,
                                             OTF2_IO_PARADIGM_CLASS_PARALLEL,
                                             OTF2_IO_PARADIGM_FLAG_NONE, 0, NULL, NULL, NULL);
    }
    OTF2_GlobalDefWriter_WriteIoRegularFile(out, comm->object, comm->name, ROOT_NODE);
    OTF2_GlobalDefWriter_WriteIoHandle(out, comm->object, comm->name, comm->object, MPI_IO_PARADIGM,
                                       OTF2_IO_HANDLE_FLAG_PRE_CREATED, comm->id,
                                       OTF2_UNDEFINED_IO_HANDLE);
    OTF2_GlobalDefWriter_WriteIoPreCreatedHandleState(
        out, comm->object, OTF2_IO_ACCESS_MODE_READ_WRITE, OTF2_IO_STATUS_FLAG_NONE);
}

static void define_comm(struct otf2_writer *writer, const struct otf2_comm *comm) {
    OTF2_GlobalDefWriter *out = writer->definitions;
    if (comm->kind == MPELOG_INTERCOMM)
        OTF2_GlobalDefWriter_WriteInterComm(out, comm->id, comm->name, comm->groups[0] + 1,
                                            comm->groups[1] + 1, OTF2_UNDEFINED_COMM,
                                            OTF2_COMM_FLAG_NONE);
    else
        OTF2_GlobalDefWriter_WriteComm(out, comm->id, comm->name, comm->groups[0] + 1,
                                       OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    if (comm->kind == MPELOG_WINDOW)
        OTF2_GlobalDefWriter_WriteRmaWin(out, comm->object, comm->name, comm->id,
                                         OTF2_RMA_WIN_FLAG_NONE);
    if (comm->kind == MPELOG_FILE)
        define_file(writer, comm);
}

void otf2_define_comms(struct otf2_writer *writer) {
    struct otf2_comms *comms = &writer->comms;
    uint64_t *members =
        allocated(malloc(((size_t)writer->ranks + 1) * sizeof *members), writer->export->error);
    if (members)
        define_groups(writer, members);
    free(members);
    for (size_t index = 0; index < comms->all.count && export_goes_on(writer->export); index++)
        define_comm(writer, &comms->all.items[index]);
    for (size_t index = 0; index < comms->twins.count && export_goes_on(writer->export); index++)
        define_comm(writer, &(struct otf2_comm){.id = (OTF2_CommRef)(comms->all.count + index),
                                                .name = comms->twins.items[index],
                                                .groups = {WORLD_GROUP}});
}

void otf2_free_comms(struct otf2_comms *comms) {
    free(comms->all.items);
    free(comms->groups.items);
    free(comms->ranges.items);
    free(comms->twins.items);
    text_set_free(&comms->names);
    map_free(&comms->by_id);
    map_free(&comms->groups_by_hash);
}
