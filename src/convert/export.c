#include "convert/export.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

const struct export_format export_formats[] = {{"csv", ".csv", export_csv}};
const size_t export_format_count = COUNT_OF(export_formats);

const struct export_format *export_format_named(const char *name) {
    for (size_t index = 0; index < export_format_count; index++)
        if (strcasecmp(name, export_formats[index].name) == 0)
            return &export_formats[index];
    return NULL;
}

const struct export_format *export_format_of_path(const char *path) {
    size_t size = strlen(path);
    for (size_t index = 0; index < export_format_count; index++) {
        const char *ending = export_formats[index].ending;
        if (size >= strlen(ending) && strcasecmp(path + size - strlen(ending), ending) == 0)
            return &export_formats[index];
    }
    return NULL;
}

bool export_bytes(const struct export *export, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t step = write(export->descriptor, (const char *)data + done, size - done);
        if (step >= 0)
            done += (size_t)step;
        else if (errno != EINTR)
            return fail_errno(export->error, "cannot write %s", export->output_name);
    }
    return true;
}
