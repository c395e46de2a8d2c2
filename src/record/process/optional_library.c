#include "record/process/optional_library.h"

#include <dlfcn.h>
#include <string.h>

bool optional_library_load(const char *file, const struct optional_function *functions,
                           size_t count, struct error *error) {
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(error, "%s", dlerror());
    for (size_t index = 0; index < count; index++) {
        void *address = dlsym(library, functions[index].name);
        if (!address)
            return fail(error, "%s", dlerror());
        memcpy(functions[index].pointer, &address, sizeof address);
    }
    return true;
}
