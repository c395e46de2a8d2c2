#include "record/process/stack_bounds.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Not libc's msync, at which a thread can be cancelled. */
bool stack_is_readable_from(struct stack_bounds *stack, uintptr_t address) {
    if (address <= stack->start || address >= stack->end)
        return false;
    if (address >= stack->mapped_from)
        return true;
    int saved_errno = errno;
    uintptr_t page = address - address % (uintptr_t)getpagesize();
    bool is_mapped = syscall(SYS_msync, page, stack->mapped_from - page, MS_ASYNC) == 0;
    errno = saved_errno;
    if (is_mapped)
        stack->mapped_from = page;
    else
        stack->start = address;
    return is_mapped;
}
