/* Starts with no MPI, as an interpreter does. Usage: greet_late LIBRARY local|global|deep */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    if (argc != 3 || dlsym(RTLD_DEFAULT, "MPI_Get_version") ||
        dlsym(RTLD_DEFAULT, "MPI_Initialized"))
        return 2;
    int scope = strcmp(argv[2], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL;
    void *library = dlopen(argv[1], RTLD_NOW | scope | (*argv[2] == 'd' ? RTLD_DEEPBIND : 0));
    if (!library) {
        puts(dlerror());
        return 1;
    }
    ((void (*)(void))dlsym(library, "greet"))();
    return 0;
}
