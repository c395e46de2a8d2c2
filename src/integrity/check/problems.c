/* A check lists a problem and goes on. Only a failure to read the log ends it. */
#include "integrity/check/checker.h"

#include "analysis/log_error.h"

#include <stdarg.h>
#include <stdio.h>

void check_problem(struct checker *checker, const char *format, ...) {
    uint64_t index = checker->report->problem_count++;
    if (index >= CHECK_SHOWN_PROBLEMS)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(checker->report->problems[index], CHECK_PROBLEM_SIZE, format, arguments);
    va_end(arguments);
}

bool check_goes_on(struct checker *checker) {
    return log_was_read(checker->log, checker->error);
}
