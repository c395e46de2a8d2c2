#include "suite.h"

#include "base/hash.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char directory[PATH_MAX];

int suite_main(const char *name, TCase *cases) {
    Suite *suite = suite_create(name);
    suite_add_tcase(suite, cases);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

uint64_t suite_random(uint64_t *seed, uint64_t bound) {
    *seed = hash_word(*seed, 1);
    return *seed % bound;
}

void suite_enter_directory(void) {
    const char *parent = getenv("TMPDIR");
    snprintf(directory, sizeof directory, "%s/mpelog-test-XXXXXX", parent ? parent : "/tmp");
    ck_assert_ptr_nonnull(mkdtemp(directory));
    ck_assert_int_eq(chdir(directory), 0);
}

void suite_leave_directory(void) {
    glob_t files = {0};
    glob("*", 0, NULL, &files);
    for (size_t index = 0; index < files.gl_pathc; index++)
        unlink(files.gl_pathv[index]);
    globfree(&files);
    ck_assert_int_eq(chdir(".."), 0);
    ck_assert_int_eq(rmdir(strrchr(directory, '/') + 1), 0);
}

int suite_count_files(void) {
    glob_t files = {0};
    glob("*", 0, NULL, &files);
    int count = (int)files.gl_pathc;
    globfree(&files);
    return count;
}
