/* Uses the reader library as an outside program does. */
#include <mpelog.h>
#include <stdio.h>

int main(int argc, char **argv) {
    char error[256] = "no log given";
    mpelog_file *log = argc == 2 ? mpelog_open(argv[1], error, sizeof error) : NULL;
    if (!log) {
        puts(error);
        return 1;
    }
    printf("%d\n", mpelog_run_of(log)->ranks);
    mpelog_close(log);
    return 0;
}
