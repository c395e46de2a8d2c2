#include "record/sampling/obstacles.h"

#include "base/array.h"
#include "base/loaded_object.h"
#include "base/process.h"
#include "record/process/modules.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>

/* Lists of names end with NULL. */
static bool is_any_defined(const char *const *names) {
    while (*names && !dlsym(RTLD_DEFAULT, *names))
        names++;
    return *names;
}

/* libc has all the names that are sought, and OpenSSL's coroutines have large stacks. */
static int has_any_symbol(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    struct dynamic_section section = object_dynamic_section(object);
    const char *texts = dynamic_pointer(section, DT_STRTAB);
    if (!texts || object_is_named(object, "libc.so") || object_is_named(object, "libcrypto.so"))
        return false;
    for (const char *const *name = context; *name; name++)
        if (memmem(texts, dynamic_number(section, DT_STRSZ), *name, strlen(*name) + 1))
            return true;
    return false;
}

/* Whether the program or a library uses or offers a function whose name ends in one of these. */
static bool is_any_linked(const char *const *names) {
    return dl_iterate_phdr(has_any_symbol, (void *)names);
}

static int is_valgrinds(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    return object_is_named(object, "vgpreload_");
}

/* Our thread allocates, and a program with one thread of its own needs no lock in its malloc. */
static bool has_unknown_allocator(void) {
    static const char *const of_known[] = {"mallctl", "tc_malloc", "mi_malloc", "scalable_malloc",
                                           NULL};
    void *first = dlsym(RTLD_DEFAULT, "malloc");
    Dl_info object;
    const ElfW(Sym) *symbol = NULL;
    /* A program that takes its address has an undefined symbol that stands for it. */
    return dladdr1(first, &object, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
           symbol->st_shndx != SHN_UNDEF &&
           strncmp(basename(object.dli_fname), "libc.so", 7) != 0 && !is_any_defined(of_known);
}

static bool is_below(int resource, rlim_t least) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < least;
}

/* The timers, and the thread with its stack and heap, would take from what the program has left. */
static const char *tight_limit(void) {
    return is_below(RLIMIT_SIGPENDING, 1024)      ? "the limit of pending signals is under 1,024"
           : is_below(RLIMIT_NPROC, 1024)         ? "the limit of processes is under 1,024"
           : is_below(RLIMIT_AS, (rlim_t)1 << 31) ? "the limit of address space is under 2 GiB"
                                                  : NULL;
}

/* Sanitizers and valgrind hold signals back, and deliver them where they cut a wait short. */
static const char *find_obstacle(void) {
    static const char *const of_sanitizers[] = {"__asan_init", "__tsan_init", "__msan_init", NULL};
    static const char *const need_one_thread[] = {"unshare", "setns", NULL};
    if (!dlsym(RTLD_DEFAULT, "gnu_get_libc_version"))
        return "the program does not use a shared glibc";
    if (is_any_defined(of_sanitizers))
        return "the program runs with a sanitizer";
    if (dl_iterate_phdr(is_valgrinds, NULL))
        return "the program runs in valgrind";
    if (has_unknown_allocator())
        return "the program has a malloc of its own";
    if (process_thread_count() == 1 && is_any_linked(need_one_thread))
        return "the program links unshare or setns, which need it to keep to one thread";
    return tight_limit() ? tight_limit() : obstacle_at_present();
}

const char *obstacle_in_process(void) {
    const char *obstacle = find_obstacle();
    dlerror(); /* not the program's error */
    return obstacle;
}

static bool repeats(int timer) {
    struct itimerval value;
    return getitimer(timer, &value) == 0 && timerisset(&value.it_value) &&
           timerisset(&value.it_interval);
}

/* Its signals come at the same ticks as ours. While our handler blocks them, the kernel would hand
 * them to another thread, which falsifies the profile. */
const char *obstacle_at_present(void) {
    return repeats(ITIMER_PROF) || repeats(ITIMER_VIRTUAL) ? "the program has a profiler's timer"
                                                           : NULL;
}

const char *obstacle_to_unlogged_threads(void) {
    static const char *const switch_stacks[] = {"makecontext", "_fcontext", "ABT_thread_create",
                                                "qthread_fork", NULL};
    /* That lock keeps a fork from coming while we hold the loader's. */
    modules_enter();
    bool has_coroutines = is_any_linked(switch_stacks);
    modules_leave();
    return has_coroutines ? "threads that log nothing may be on a coroutine's small stack" : NULL;
}
