/* The utilities that need no MPI. */
#include "api/mpe/exports.h"

#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Not through the public name, which the program may have taken for a function of its own. */
static int decompose(int n, int size, int rank, int *first, int *last) {
    if (size <= 0 || rank < 0 || rank >= size || n < 0 || !first || !last)
        return MPE_ERR_BAD_ARGS;
    int share = n / size, extra = n % size;
    int before = rank * share + (rank < extra ? rank : extra);
    *first = before + 1;
    *last = before + share + (rank < extra);
    return MPE_SUCCESS;
}

int MPE_Decomp1d(int n, int size, int rank, int *s, int *e) {
    return decompose(n, size, rank, s, e);
}

static void decomp1d(const int *n, const int *size, const int *rank, int *first, int *last,
                     int *code) {
    *code = decompose(*n, *size, *rank, first, last);
}
FORTRAN_NAMES(decomp1d, mpe_decomp1d, MPE_DECOMP1D);

void MPE_GetHostName(char *name, int nlen) {
    if (!name || nlen <= 0)
        return;
    int saved_errno = errno;
    char host[HOST_NAME_MAX + 1] = "";
    struct addrinfo *found = NULL;
    gethostname(host, sizeof host - 1);
    bool has_domain =
        !strchr(host, '.') &&
        getaddrinfo(host, NULL, &(struct addrinfo){.ai_flags = AI_CANONNAME}, &found) == 0 &&
        found->ai_canonname && strncmp(found->ai_canonname, host, strlen(host)) == 0;
    snprintf(name, (size_t)nlen, "%s", has_domain ? found->ai_canonname : host);
    if (found)
        freeaddrinfo(found);
    errno = saved_errno;
}
