#include "lacks_text.h"

#include "tools/mpelog/cli/output.h"

#include <stdio.h>

void print_lacks(const char *heading, const struct lacks *lacks) {
    for (int kind = 0; kind < LACK_KINDS; kind++)
        if (lacks_has(lacks, kind))
            printf("%s: %s\n", heading, lacks->items[kind].sentence);
}

void remark_on_lacks(struct request *request) {
    struct lacks lacks;
    bool is_read = lacks_read(request->log, &request->filter, &lacks, &request->error);
    for (int kind = 0; is_read && kind < LACK_KINDS; kind++)
        if (lacks_has(&lacks, kind))
            remark("%s is incomplete: %s", request->path, lacks.items[kind].sentence);
    lacks_free(&lacks);
}
