/* The library's messages: one line in one write, with errno left as it was. They go to the
 * standard error that the process had when the library was loaded. */
#ifndef RUNTIME_SAY_H
#define RUNTIME_SAY_H

#include <limits.h>

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

struct shell_word {
    char text[PATH_MAX + 64];
};

/* A path as it must be typed in a command that we suggest. */
struct shell_word shell_word(const char *path);

#endif
