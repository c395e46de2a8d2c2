/* Places in the program's code, as the subcommands show them. */
#ifndef MPELOG_VIEWS_SITES_H
#define MPELOG_VIEWS_SITES_H

#include "analysis/symbols/symbols.h"
#include "tools/mpelog/cli/command.h"
#include "json/json.h"

struct symbols *open_symbols(struct request *request);
/* First says on standard error which modules gave no names, and why. */
void close_symbols(struct symbols *symbols);

void write_place(struct json *json, const struct source_place *place);

#endif
