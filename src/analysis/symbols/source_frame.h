/* One function on a call stack, and the line that it stands at. */
#ifndef ANALYSIS_SYMBOLS_SOURCE_FRAME_H
#define ANALYSIS_SYMBOLS_SOURCE_FRAME_H

#include <stdint.h>

struct source_frame {
    const char *function; /* demangled, or "" if it is not known */
    const char *file;     /* the whole path, or "" */
    uint32_t line;        /* or 0 */
    /* The best of "solve (grid.c:42)", "solve (app+0x11a9)" and "app+0x11a9". */
    const char *label;
};

#endif
