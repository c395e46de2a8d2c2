/* The stated limits of a log. Writers stay within them, and readers refuse what is past them. */
#pragma once

#include <stdint.h>

enum {
    LIMIT_RANKS = 1 << 24,
    LIMIT_THREADS = 1 << 24, /* in one rank */
    LIMIT_NAMES = 1 << 20,
    LIMIT_TEXT_SIZE = 1 << 20, /* of a name, a colour or a record's text */
    LIMIT_INLINED = 256,       /* frames of one address in the code */
    LIMIT_DEPTH = 1 << 14      /* states open at once in one thread */
};

/* No time is further from 0 than this, 73 years, so that differences of times cannot overflow. */
#define LIMIT_TIME_NS (INT64_C(1) << 61)
