/* The files that MPE's variables ask for beside the merged log. */
#pragma once

#include "settings/settings.h"

/* Makes them from the log at `path`, and says what it wrote or why it could not. */
void write_extra_outputs(const struct settings *settings, const char *path);
