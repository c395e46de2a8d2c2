#include "record/notices/say.h"

#include "base/files.h"
#include "base/held_file.h"
#include "base/own_stack.h"
#include "record/notices/signals.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The program may close its standard error, and then get that number for a file of its own. */
static struct held_file first_standard_error;

/* A child that leaves its parent must not keep the launcher's pipe open. */
static void close_copy_in_child(void) {
    int saved_errno = errno, copy = held_file_descriptor(&first_standard_error);
    if (copy > STDERR_FILENO)
        close(copy);
    first_standard_error.descriptor = STDERR_FILENO;
    errno = saved_errno;
}

__attribute__((constructor(102))) static void copy_standard_error(void) {
    static bool has_tried;
    if (has_tried)
        return;
    has_tried = true;
    int saved_errno = errno;
    if (held_file_adopt(&first_standard_error, descriptor_copy_aside(STDERR_FILENO)))
        pthread_atfork(NULL, NULL, close_copy_in_child);
    errno = saved_errno;
}

static int standard_error(void) {
    copy_standard_error(); /* in case a constructor of the program's has come before ours */
    return descriptor_is_file(STDERR_FILENO, &first_standard_error)
               ? STDERR_FILENO
               : held_file_descriptor(&first_standard_error);
}

struct message {
    const char *format;
    va_list arguments;
};

static void write_line(void *context) {
    struct message *message = context;
    char line[3 * PATH_MAX] = "mpelog: ";
    size_t size = strlen(line);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): say has started it.
    vsnprintf(line + size, sizeof line - size - 1, message->format, message->arguments);
    for (; line[size]; size++)
        if ((unsigned char)line[size] < ' ' || line[size] == '\x7f')
            line[size] = '?';
    line[size++] = '\n';
    struct held_signals signals;
    signals_hold(&signals);
    signals_release(&signals, file_count_write(write(standard_error(), line, size)) < 0);
}

void say(const char *format, ...) {
    struct message message = {.format = format};
    va_start(message.arguments, format);
    call_on_own_stack(write_line, &message);
    va_end(message.arguments);
}
