/* Scenes and records as the page reads them. Their parts are lists of numbers, as there may be
 * hundreds of thousands. */
#ifndef VIEWER_SERVER_SCENE_ANSWER_H
#define VIEWER_SERVER_SCENE_ANSWER_H

#include "analysis/scene/scene.h"
#include "json/json.h"

void put_scene(struct json *json, const struct scene *scene);
/* A list of the fixed fields, and then of the optional ones that it has. See page/records.js. */
void put_record(struct json *json, const char *key, const mpelog_record *record);

#endif
