/* Takes the place of ../otf2 in a build that found no OTF2 library. */
#include "export/common/export.h"

bool export_otf2(const struct export *export) {
    return fail(export->error,
                "this mpelog was built without OTF2: install version 3 or later (the package "
                "libotf2-trace-dev on Debian and Ubuntu), and build mpelog again with otf2-config "
                "in PATH");
}
