#include "base/rank_list.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { ROOM_FOR_ENDING = 64 };

void rank_list_add(struct rank_list *list, int32_t rank) {
    bool extends = list->count++ > 0 && rank == list->last + 1 && list->left_out == 0;
    if (!extends && list->left_out == 0) {
        list->settled_size = strlen(list->text);
        list->first = rank;
    }
    list->last = rank;
    char *end = list->text + list->settled_size;
    size_t room = sizeof list->text - list->settled_size;
    const char *comma = list->settled_size > 0 ? "," : "";
    if (room < ROOM_FOR_ENDING)
        snprintf(end, room, " and %" PRIu64 " more", ++list->left_out);
    else if (extends)
        snprintf(end, room, "%s%d-%d", comma, list->first, rank);
    else
        snprintf(end, room, "%s%d", comma, rank);
}
