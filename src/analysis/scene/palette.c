#include "analysis/scene/palette.h"

#include "base/array.h"
#include "base/hash.h"
#include "model/colors.h"
#include "model/record.h"

/* Any two of MPI's families stay at least 0.08 apart in Oklab, also for a reader who lacks one
 * kind of cone. */
static const struct shades family_shades[] = {[MPELOG_FAMILY_USER] = {0xbebebe, 0x6b6b6b},
                                              [MPELOG_FAMILY_TRACER] = {0x222222, 0xffffff},
                                              [MPELOG_FAMILY_ENVIRONMENT] = {0xcbbda2, 0x838276},
                                              [MPELOG_FAMILY_SEND] = {0x2772d5, 0x4f9bf3},
                                              [MPELOG_FAMILY_RECEIVE] = {0x30ab85, 0x56dfb4},
                                              [MPELOG_FAMILY_WAIT] = {0xc6300b, 0xef4131},
                                              [MPELOG_FAMILY_TEST] = {0xedac0a, 0xffd041},
                                              [MPELOG_FAMILY_REQUEST] = {0xe87350, 0xdd9376},
                                              [MPELOG_FAMILY_COLLECTIVE] = {0x602b8c, 0x9148bb},
                                              [MPELOG_FAMILY_COMMUNICATOR] = {0x50704f, 0x168e0f},
                                              [MPELOG_FAMILY_DATATYPE] = {0xaf5a9a, 0xb778b9},
                                              [MPELOG_FAMILY_ONE_SIDED] = {0x6fcbff, 0xb0e4ff},
                                              [MPELOG_FAMILY_IO] = {0x6d3113, 0x83480d},
                                              [MPELOG_FAMILY_QUERY] = {0x94a2ca, 0x5d6777},
                                              [MPELOG_FAMILY_OTHER] = {0x355260, 0xa0b0d0},
                                              [MPELOG_FAMILY_REGION] = {0xbebebe, 0x6b6b6b},
                                              [MPELOG_FAMILY_ATTRIBUTE] = {0xbebebe, 0x6b6b6b},
                                              [MPELOG_FAMILY_COUNTER] = {0x3d6f99, 0x7fb2dd},
                                              [MPELOG_FAMILY_SAMPLE] = {0x222222, 0xffffff},
                                              [MPELOG_FAMILY_OPENMP] = {0x8c8c1e, 0xc9c94a}};

/* Quiet ones, since MPI's calls are drawn on top of them. */
static const struct shades region_shades[] = {
    {0xcfe3b4, 0x47592f}, {0xf3dcae, 0x66522a}, {0xc5d8f2, 0x34496b}, {0xecc9d9, 0x683a50},
    {0xb9e2dc, 0x2a5a55}, {0xdad0f0, 0x4e4272}, {0xf5cbb8, 0x70432f}, {0xe6e6a8, 0x5b5b24}};

struct shades palette_of_family(uint32_t family) {
    return family_shades[family < COUNT_OF(family_shades) ? family : MPELOG_FAMILY_OTHER];
}

struct shades palette_of_name(const mpelog_name *name) {
    uint32_t rgb;
    if (name->family == MPELOG_FAMILY_USER && x11_color_read(name->color, &rgb))
        return (struct shades){rgb, rgb};
    if (is_users_family(name->family) || is_openmp_region(name))
        return region_shades[hash_span(0, span_of(name->text)) % COUNT_OF(region_shades)];
    return palette_of_family(name->family);
}
