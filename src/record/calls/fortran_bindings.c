#include "record/calls/fortran_bindings.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

enum { MAX_BINDINGS = 8, VERDICT_BITS = 8 };

static struct { uintptr_t start, size; } bindings[MAX_BINDINGS];
static atomic_int binding_count;

/* dladdr searches all symbols, so its answers are kept: twice the address, plus the verdict. */
static _Atomic uint64_t verdicts[1 << VERDICT_BITS];

bool is_in_binding(uintptr_t address) {
    for (int index = binding_count; index-- > 0;)
        if (address - bindings[index].start < bindings[index].size)
            return true;
    return false;
}

void bindings_add(uintptr_t start, uintptr_t size) {
    if (binding_count == MAX_BINDINGS || is_in_binding(start))
        return;
    bindings[binding_count].start = start;
    bindings[binding_count].size = size;
    binding_count++;
}

bool is_bindings_own_call(const void *caller, const char *name) {
    uint64_t address = (uintptr_t)caller;
    if (!is_in_binding(address))
        return false;
    _Atomic uint64_t *place = &verdicts[address * 0x9e3779b97f4a7c15U >> (64 - VERDICT_BITS)];
    uint64_t verdict = *place;
    if (verdict / 2 != address) {
        int saved_errno = errno;
        Dl_info routine;
        bool passes_on =
            dladdr(caller, &routine) && routine.dli_sname && strcasestr(routine.dli_sname, name);
        *place = verdict = address * 2 + !passes_on;
        errno = saved_errno;
    }
    return verdict % 2;
}
