/* Who may read a file that replaces another. */
#pragma once

/* Gives an open file the owner, mode and access list of the one at `path`, if there is one. Where
 * that cannot be done in full, the file is open to fewer people, never to more. */
void permissions_copy(const char *path, int file);
