/* The words by which MPE_INCLUDE, MPE_EXCLUDE and --name choose calls and other names. */
#pragma once

#include "base/varint.h"

#define NAME_WORD_BLANKS " \t\r\n"
#define NAME_WORD_SEPARATORS "," NAME_WORD_BLANKS

/* For a label that is no name of the log, such as a sampled function. */
#define NO_FAMILY UINT32_MAX

/* Takes the next word off a list, without the blanks around it. Its size is 0 at the end. */
struct span next_name_word(const char **list, const char *separators);
/* A word is a family, "p2p", "all", or a shell pattern, in which an MPI call needs no "MPI_".
 * Case does not matter. */
bool name_word_fits(const char *word, const char *name, uint32_t family);
