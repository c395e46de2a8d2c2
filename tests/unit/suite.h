/* The main function of a Check program, and a seeded source of numbers. */
#pragma once

#include <check.h>
#include <stdint.h>

/* Runs the cases, and returns the program's exit status. */
int suite_main(const char *name, TCase *cases);

/* The next number below `bound` of the sequence that *seed stands in. */
uint64_t suite_random(uint64_t *seed, uint64_t bound);

/* A checked fixture: each test runs in an empty directory of its own. */
void suite_enter_directory(void);
void suite_leave_directory(void);
int suite_count_files(void);
