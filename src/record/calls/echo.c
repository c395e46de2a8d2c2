#include "record/calls/echo.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static struct {
    int rank;
    struct function_list functions;
} echo;

void echo_switch_on(int rank, struct function_list functions, const struct settings *settings) {
    echo.rank = rank;
    echo.functions = functions;
    call_filter_echo(functions, settings);
}

bool echo_is_due(void) {
    static _Thread_local bool is_between_entries __attribute__((tls_model("initial-exec")));
    is_between_entries = !is_between_entries;
    return is_between_entries;
}

/* Through stdio, so that it keeps its place among the program's own lines. */
static void print_line(const char *verb, unsigned function, const char *rest) {
    int saved_errno = errno;
    printf("[%d] %s %s%s\n", echo.rank, verb, echo.functions.items[function].name, rest);
    fflush(stdout);
    errno = saved_errno;
}

void echo_start(unsigned function, const char *format, ...) {
    if (call_mode_of(function) != MODE_ECHO)
        return;
    char rest[256] = "";
    va_list arguments;
    va_start(arguments, format);
    if (format)
        vsnprintf(rest, sizeof rest, format, arguments);
    va_end(arguments);
    print_line("Starting", function, rest);
}

int echo_end(unsigned function, int result) {
    if (call_mode_of(function) != MODE_ECHO)
        return result;
    char rest[32] = "";
    if (result != 0)
        snprintf(rest, sizeof rest, " with error %d", result);
    print_line("Ending", function, rest);
    return result;
}
