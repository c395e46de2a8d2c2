#include "scratch.h"

#include "base/array.h"
#include "base/disk.h"
#include "settings/settings.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct path temporary_directory(void) {
    struct settings settings;
    struct path directory;
    settings_read(&settings, NULL);
    memcpy(directory.text, settings.tmpdir, sizeof directory.text);
    return directory;
}

static bool share_a_disk(const char *one, const char *other) {
    struct stat first, second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev;
}

static struct path roomiest_directory(const char *avoided) {
    struct path usual = temporary_directory(), best = usual;
    const char *const places[] = {usual.text, "/var/tmp", "/tmp", ".", "/dev/shm"};
    uint64_t most = 0;
    for (size_t index = 0; index < COUNT_OF(places); index++) {
        uint64_t room = share_a_disk(places[index], avoided) ? 0 : disk_room_in(places[index]);
        if (room > most)
            snprintf(best.text, sizeof best.text, "%s", places[index]);
        most = room > most ? room : most;
    }
    return best;
}

struct path scratch_directory(uint64_t size) {
    struct path usual = temporary_directory();
    /* A place that is missing is a mistake to be told of, when it is used. */
    return access(usual.text, F_OK) != 0 || disk_room_in(usual.text) > size
               ? usual
               : roomiest_directory("");
}

struct path spare_directory(const char *first) {
    return roomiest_directory(first);
}
