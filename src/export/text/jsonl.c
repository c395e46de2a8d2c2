/* JSON Lines, a record a line. */
#include "export/common/stream.h"
#include "slog/query.h"
#include "json/records.h"

bool export_jsonl(const struct export *export) {
    struct export_stream stream = {.export = export};
    struct json json = {.out = &stream.pending};
    struct json_names names = {.log = export->log};
    mpelog_query *query = slog_query_filtered(export->log, export->filter);
    for (const mpelog_record *record;
         export_goes_on(export) && (record = mpelog_query_next(query));) {
        json_add_record(&json, &names, record);
        stream_write(&stream, "\n", 1);
    }
    mpelog_query_close(query);
    export_lose(export, LOSS_NOT_UTF8, json.mended_texts);
    json_names_free(&names);
    return stream_finish(&stream);
}
