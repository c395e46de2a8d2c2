/* ELF notes by which the shim knows our own objects. Unlike a symbol, a note is still there when
   the library has been linked statically into a program, and after strip. */
#pragma once

#include <elf.h>

#define MARK_OWNER "mpelog"

enum mark { MARK_LIBRARY = 1, MARK_SHIM };

struct mark_note {
    Elf64_Nhdr header;
    char owner[8];
};

#define MARK_THIS_OBJECT(mark)                                                                     \
    __attribute__((used, section(".note.mpelog"),                                                  \
                   aligned(4))) static const struct mark_note own_mark = {                         \
        {.n_namesz = sizeof MARK_OWNER, .n_type = (mark)}, MARK_OWNER}
