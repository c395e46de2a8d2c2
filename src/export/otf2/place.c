#include "export/otf2/place.h"

#include "base/array.h"
#include "base/permissions.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ANCHOR, DEFINITIONS, EVENTS, PARTS, ROOM_FOR_NAMES = 64 };

static const char *const endings[PARTS] = {".otf2", ".def", ""};

/* place_prepare has made sure that it fits. */
static struct path joined(const char *start, const char *middle, const char *end) {
    struct path path;
    stpcpy(stpcpy(stpcpy(path.text, start), middle), end);
    return path;
}

static bool is_anchor_name(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, endings[ANCHOR]) == 0;
}

static bool is_location_file(const char *name) {
    const char *ending = name + strspn(name, "0123456789");
    return ending > name && (strcmp(ending, ".evt") == 0 || strcmp(ending, ".def") == 0 ||
                             strcmp(ending, ".snap") == 0);
}

static bool holds_only_locations(const char *path) {
    DIR *directory = opendir(path);
    if (!directory)
        return false;
    const struct dirent *entry;
    while ((entry = readdir(directory)) &&
           (is_location_file(entry->d_name) || strcmp(entry->d_name, ".") == 0 ||
            strcmp(entry->d_name, "..") == 0))
        continue;
    bool is_pure = !entry;
    closedir(directory);
    return is_pure;
}

/* A log is named after its program, so NAME is often that program. */
static bool may_replace(const struct place *place) {
    bool has_anchor = false;
    for (int part = 0; part < PARTS; part++) {
        struct path path = joined(place->stem.text, "", endings[part]);
        struct stat status;
        if (lstat(path.text, &status) != 0)
            continue;
        has_anchor |= part == ANCHOR;
        bool is_of_archive = part == EVENTS
                                 ? S_ISDIR(status.st_mode) && holds_only_locations(path.text)
                                 : S_ISREG(status.st_mode) && has_anchor;
        if (!is_of_archive)
            return fail(place->error,
                        "cannot write %s.otf2: OTF2 would replace %s, which is no part of an "
                        "earlier archive; give another name, such as -o %s-trace.otf2",
                        place->stem.text, path.text, place->stem.text);
    }
    return true;
}

static bool find_stem(struct place *place, const char *output) {
    /* A link stays a link, and the archive behind it is replaced. */
    char resolved[PATH_MAX];
    struct stat status;
    if (lstat(output, &status) == 0 && S_ISLNK(status.st_mode) && realpath(output, resolved))
        output = resolved;
    errno = ENAMETOOLONG;
    if (strlen(output) > PATH_MAX - ROOM_FOR_NAMES)
        return false;
    if (!is_anchor_name(output)) {
        place->stem =
            joined(output, output[0] && strchr(output, '\0')[-1] == '/' ? "" : "/", "traces");
        place->made_directory = mkdir(output, 0777) == 0;
        return place->made_directory || errno == EEXIST;
    }
    place->stem = joined(output, "", "");
    char *end = strrchr(place->stem.text, '.');
    *end = '\0';
    errno = EINVAL;
    return end > place->stem.text && end[-1] != '/';
}

bool place_prepare(struct place *place, const char *output, struct error *error) {
    *place = (struct place){.error = error};
    if (!find_stem(place, output))
        return fail_errno(error, "cannot write %s", output);
    place->directory = directory_name(place->stem.text);
    place->draft = joined(place->directory.text, "/", "mpelog-part-XXXXXX");
    if (may_replace(place) && mkdtemp(place->draft.text))
        return true;
    fail_errno(error, "cannot write %s", output);
    if (place->made_directory)
        rmdir(place->directory.text);
    return false;
}

static void copy_permissions_at(const char *old, int directory, const char *name) {
    int file = openat(directory, name, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    permissions_copy(old, file);
    close(file);
}

/* Each part gets those of the part that it replaces. The files of locations, of which there may be
 * more now, get those of the first. */
static void keep_permissions(const struct place *place) {
    struct path first = joined(place->stem.text, "/0", ".evt");
    DIR *events = access(first.text, F_OK) == 0
                      ? opendir(joined(place->draft.text, "/" PLACE_DRAFT_NAME, "").text)
                      : NULL;
    for (const struct dirent *entry; events && (entry = readdir(events));)
        if (is_location_file(entry->d_name))
            copy_permissions_at(first.text, dirfd(events), entry->d_name);
    if (events)
        closedir(events);
    for (int part = 0; part < PARTS; part++)
        copy_permissions_at(joined(place->stem.text, "", endings[part]).text, AT_FDCWD,
                            joined(place->draft.text, "/" PLACE_DRAFT_NAME, endings[part]).text);
}

/* One call for the thousands of files. */
static bool sync_draft(const struct place *place) {
    int directory = open(place->draft.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_synced = directory >= 0 && (syncfs(directory) == 0 || errno == ENOSYS);
    if (!is_synced)
        fail_errno(place->error, "cannot write %s.otf2", place->stem.text);
    if (directory >= 0)
        close(directory);
    return is_synced;
}

/* The old parts step aside and the new ones in. The anchor leaves first and arrives last, so that
 * no reader meets a mixture. */
static bool move_part(const struct place *place, int step, bool backwards) {
    bool is_old = step < PARTS;
    const char *ending = endings[is_old ? step : 2 * PARTS - 1 - step];
    struct path outer = joined(place->stem.text, "", ending);
    struct path inner = joined(place->draft.text, is_old ? "/old" : "/" PLACE_DRAFT_NAME, ending);
    int outcome =
        is_old != backwards ? rename(outer.text, inner.text) : rename(inner.text, outer.text);
    return outcome == 0 || (is_old && errno == ENOENT);
}

/* False if part of the earlier archive is left in the draft, which must then stay. */
static bool swap_parts(const struct place *place) {
    int done = 0;
    while (done < 2 * PARTS && move_part(place, done, false))
        done++;
    if (done == 2 * PARTS)
        return true;
    int cause = errno;
    while (done > 0 && move_part(place, done - 1, true))
        done--;
    errno = cause;
    if (done > 0)
        return fail_errno(place->error, "cannot write %s.otf2, whose earlier files are now in %s",
                          place->stem.text, place->draft.text);
    fail_errno(place->error, "cannot write %s.otf2", place->stem.text);
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *where) {
    (void)status, (void)type, (void)where;
    remove(path);
    return 0;
}

bool place_finish(struct place *place) {
    bool is_ready = !place->error->failed && sync_draft(place) && may_replace(place);
    if (is_ready)
        keep_permissions(place);
    if (!is_ready || swap_parts(place))
        nftw(place->draft.text, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    if (place->error->failed && place->made_directory)
        rmdir(place->directory.text);
    return !place->error->failed;
}
