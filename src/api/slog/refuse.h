/* How the SLOG_ functions report a failure. */
#pragma once

/* Writes one line on standard error, and returns SLOG_FAIL. */
int refuse_in(const char *function, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define REFUSE(...) refuse_in(__func__, __VA_ARGS__)
