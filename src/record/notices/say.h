/* The library's messages to the user. Each is one line in one write, with errno left as it was.
 * They go to the standard error that the process had when the library was loaded, and signals.h
 * keeps a failed write from killing the program. */
#pragma once

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
