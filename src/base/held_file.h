/* A file that stays open while the traced program runs. The program may close any descriptor, and
 * then get its number for a file of its own. So ours are out of the way, at high numbers, and are
 * checked before each use. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros holds nothing. */
struct held_file {
    _Atomic int descriptor;
    uint64_t device, inode;
};

/* Returns a copy of the descriptor at a number that the program is unlikely to get, or -1. */
int descriptor_copy_aside(int descriptor);
/* The same, and closes the original. It stays where it is if there is no other number. */
int descriptor_move_aside(int descriptor);
bool descriptor_is_file(int descriptor, const struct held_file *file);

/* Takes the descriptor over, at the number that it has. False, with errno kept, if it is -1. */
bool held_file_adopt(struct held_file *file, int descriptor);
bool held_file_open(struct held_file *file, const char *path, int flags, unsigned mode);
/* The descriptor, or -1 if the program has closed it. */
int held_file_descriptor(const struct held_file *file);
/* The same, but it opens the file again if need be, for reading and writing. Any thread may call
 * it. `prepare`, unless it is NULL, gets the new descriptor. */
int held_file_regain(struct held_file *file, const char *path, void (*prepare)(int descriptor));
/* Safe in the child of a fork. */
void held_file_close(struct held_file *file);
