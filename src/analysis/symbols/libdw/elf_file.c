#include "analysis/symbols/libdw/elf_file.h"

#include "base/array.h"
#include "base/files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

static bool has_build_id(Elf *elf, const char *wanted) {
    const void *bits;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bits);
    if (size <= 0 || (size_t)size * 2 != strlen(wanted))
        return false;
    for (ssize_t at = 0; at < size; at++) {
        char digits[3];
        snprintf(digits, sizeof digits, "%02x", ((const unsigned char *)bits)[at]);
        if (strncasecmp(digits, wanted + 2 * at, 2) != 0)
            return false;
    }
    return true;
}

struct elf_file elf_file_open(const char *path, const char *build_id, struct error *why) {
    struct elf_file file = {NULL, -1};
    struct stat status;
    /* The path comes from the log, and opening a device or a pipe could act or block. */
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        fail(why, "is not a file");
        return file;
    }
    file.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file.descriptor < 0) {
        fail_errno(why, "cannot be read");
        return file;
    }
    elf_version(EV_CURRENT);
    file.elf = elf_begin(file.descriptor, ELF_C_READ_MMAP, NULL);
    if (!file.elf || !has_build_id(file.elf, build_id)) {
        fail(why, "has changed since the run");
        elf_file_close(&file);
    }
    return file;
}

struct elf_file elf_file_open_debug(const char *path, const char *build_id, Elf *stripped) {
    struct error ignored = {0};
    char candidate[2 * PATH_MAX];
    snprintf(candidate, sizeof candidate, DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", build_id,
             build_id + strnlen(build_id, 2));
    struct elf_file file = elf_file_open(candidate, build_id, &ignored);
    GElf_Word checksum;
    const char *link = stripped ? dwelf_elf_gnu_debuglink(stripped, &checksum) : NULL;
    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", "/.debug"}, {DEBUG_DIRECTORY, ""}};
    for (size_t index = 0; link && !file.elf && index < COUNT_OF(places); index++) {
        snprintf(candidate, sizeof candidate, "%s%s%s/%s", places[index].before,
                 directory_name(path).text, places[index].after, link);
        file = elf_file_open(candidate, build_id, &ignored);
    }
    return file;
}

void elf_file_close(struct elf_file *file) {
    elf_end(file->elf);
    if (file->descriptor >= 0)
        close(file->descriptor);
    *file = (struct elf_file){NULL, -1};
}
