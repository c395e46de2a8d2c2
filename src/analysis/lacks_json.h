/* What a log lacks, as every command and the viewer put it in JSON. */
#pragma once

#include "analysis/lacks.h"
#include "json/json.h"

/* Adds the member "lacks": objects with `kind`, `count` and `text`, on a line each if `has_lines`.
 * That of left_out_calls also has the lists `families` and `calls`. */
void json_add_lacks(struct json *json, const struct lacks *lacks, bool has_lines);
