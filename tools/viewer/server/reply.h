/* JSON as the page reads it. JavaScript's numbers are exact only up to 2^53, so a larger integer
 * is written as a string, and a long text is cut. */
#ifndef VIEWER_SERVER_REPLY_H
#define VIEWER_SERVER_REPLY_H

#include "json/json_text.h"

enum { REPLY_LONGEST_TEXT = 1000 };

/* These put `syntax` first, as those of json_text.h do. */
void reply_number(struct json_text *json, const char *syntax, int64_t number);
void reply_text(struct json_text *json, const char *syntax, const char *text);
void reply_site(struct json_text *json, const char *syntax, uint64_t site);
/* Takes over the value, and keeps the first `most_items` of each list in it. */
void reply_value(struct json_text *json, json_t *value, size_t most_items);
/* A list of the fixed fields and then of the optional ones that it has; page/records.js reads it.
 */
void reply_record(struct json_text *json, const char *syntax, const mpelog_record *record);

/* Puts a comma unless a list or an object has just begun. */
void reply_comma(struct json_text *json);

#endif
