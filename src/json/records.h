/* A log's records as JSON, in the form that `print --json`, JSON Lines and Perfetto share. */
#pragma once

#include "mpelog.h"
#include "json/json.h"

/* Keeps each of a log's names as a JSON string, once it has been met. Starts with `log` alone. */
struct json_names {
    const mpelog_file *log;
    struct bytes *strings;
};

/* A name that is not UTF-8 counts once among the mended texts. */
void json_add_name(struct json *json, const char *key, struct json_names *names, uint32_t name);
void json_names_free(struct json_names *names);

/* The id of a call site, as text. */
void json_add_site(struct json *json, const char *key, uint64_t site);
/* A member for each optional field that the record has. */
void json_add_fields(struct json *json, const mpelog_record *record);
/* The member "flags", a list of words. */
void json_add_flags(struct json *json, uint32_t flags);
/* An object whose keys are the CSV columns that apply. */
void json_add_record(struct json *json, struct json_names *names, const mpelog_record *record);
