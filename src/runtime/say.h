/* The library's messages: one line on standard error, in one write, with errno left as it was. */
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
