/* The colour of each name, on a light and on a dark page. */
#pragma once

#include "mpelog.h"

/* Each is 0xRRGGBB. */
struct shades {
    uint32_t light, dark;
};

/* A colour that the user gave is kept on both. MPI's calls get their family's, and other names
 * one that follows from their text alone, so that it is the same in every log. */
struct shades palette_of_name(const mpelog_name *name);
struct shades palette_of_family(uint32_t family);
