/* A file that is written under a temporary name, and gets its own only when it is complete. */
#ifndef BASE_DRAFT_H
#define BASE_DRAFT_H

#include "base/error.h"

#include <limits.h>

struct draft {
    int file;
    char path[PATH_MAX], temporary[PATH_MAX];
};

/* A failure of either of these leaves nothing behind, and an older file of that name as it was. */
bool draft_create(struct draft *draft, const char *path, struct error *error);
bool draft_publish(struct draft *draft, struct error *error);
void draft_discard(struct draft *draft);

#endif
