/* The library's messages: one line in one write, with errno left as it was. They go to the
 * standard error that the process had when the library was loaded. */
#ifndef RECORD_NOTICES_SAY_H
#define RECORD_NOTICES_SAY_H

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
