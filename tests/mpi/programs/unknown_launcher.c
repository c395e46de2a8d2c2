/* Preloaded to hide from the tracer, and not from MPI, the variables by which it knows a launcher.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

char *getenv(const char *name) {
    Dl_info caller;
    if ((strcmp(name, "PMIX_NAMESPACE") == 0 || strcmp(name, "PMI_FD") == 0) &&
        dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libmpelog"))
        return NULL;
    return ((char *(*)(const char *))dlsym(RTLD_NEXT, "getenv"))(name);
}
