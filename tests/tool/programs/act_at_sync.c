/* Preloaded: moves a file when the tool has written a draft, and is about to give it its name. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's name is reserved
int fsync(int file) {
    const char *from = getenv("MOVE_FROM"), *to = getenv("MOVE_TO");
    if (from && to)
        rename(from, to);
    return fdatasync(file);
}
