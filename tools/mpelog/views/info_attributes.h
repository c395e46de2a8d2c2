/* The part of mpelog info that lists the attributes of a program's annotations. */
#ifndef MPELOG_VIEWS_INFO_ATTRIBUTES_H
#define MPELOG_VIEWS_INFO_ATTRIBUTES_H

#include "tools/mpelog/cli/command.h"
#include "json/json.h"

void print_attributes(struct request *request);
/* False if they cannot be read. */
bool write_attributes(struct request *request, struct json *json);

#endif
