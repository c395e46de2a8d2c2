#include "record/mpi/handles/members.h"

#include "base/array.h"
#include "base/hash.h"
#include "mpelog.h"

#include <stdlib.h>

enum { RANKS_PER_TRANSLATION = 512 };

struct builder {
    ARRAY_OF(struct member_range) ranges;
    int32_t size;
};

static bool add_member(struct builder *builder, int32_t rank) {
    int32_t place = builder->size++;
    struct member_range *last =
        builder->ranges.count ? &builder->ranges.items[builder->ranges.count - 1] : NULL;
    if (last && (last->first < 0) == (rank < 0)) {
        if (place - last->place == 1)
            last->stride = rank - last->first;
        if (last->first + (int64_t)(place - last->place) * last->stride == rank)
            return true;
    }
    return ARRAY_PUSH(builder->ranges, (struct member_range){place, rank, 1});
}

bool members_of_group(struct members *members, MPI_Group group, MPI_Group world) {
    struct builder builder = {0};
    int size = 0;
    bool is_good = PMPI_Group_size(group, &size) == MPI_SUCCESS;
    while (is_good && builder.size < size) {
        int places[RANKS_PER_TRANSLATION], ranks[RANKS_PER_TRANSLATION], count = 0;
        for (; count < RANKS_PER_TRANSLATION && builder.size + count < size; count++)
            places[count] = builder.size + count;
        is_good = PMPI_Group_translate_ranks(group, count, places, world, ranks) == MPI_SUCCESS;
        for (int index = 0; is_good && index < count; index++)
            is_good =
                add_member(&builder, ranks[index] == MPI_UNDEFINED ? MPELOG_OUTSIDE : ranks[index]);
    }
    *members = (struct members){builder.ranges.items, (int32_t)builder.ranges.count, builder.size};
    return is_good && size > 0;
}

bool members_of_range(struct members *members, int32_t first, int32_t size) {
    struct member_range range = {0, first, 1};
    return members_copy(members, &(struct members){&range, 1, size});
}

bool members_copy(struct members *copy, const struct members *members) {
    *copy = (struct members){0};
    if (members->range_count == 0)
        return true;
    size_t size = (size_t)members->range_count * sizeof *members->ranges;
    struct member_range *ranges = malloc(size);
    if (ranges)
        *copy = (struct members){memcpy(ranges, members->ranges, size), members->range_count,
                                 members->size};
    return ranges;
}

void members_encode(const struct members *members, struct bytes *out) {
    for (int32_t index = 0; index < members->range_count; index++) {
        const struct member_range *range = &members->ranges[index];
        int32_t end = index + 1 < members->range_count ? range[1].place : members->size;
        bytes_signed(out, range->first);
        bytes_signed(out, range->stride);
        bytes_signed(out, end - range->place);
    }
}

uint64_t members_hash(uint64_t seed, const struct members *members) {
    struct span ranges = {(const char *)members->ranges,
                          (size_t)members->range_count * sizeof *members->ranges};
    return hash_span(hash_word(seed, (uint64_t)members->size), ranges);
}
