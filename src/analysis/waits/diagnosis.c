#include "analysis/waits/diagnosis.h"

#include "analysis/waits/report.h"
#include "settings/settings.h"

#include <stdlib.h>

static void ignore_warning(const char *line) {
    (void)line;
}

static bool check_changes(struct study *study) {
    for (size_t change = 0; change < study->request->change_count; change++)
        if (!(study->regions.used_changes >> change & 1))
            study_refuse_change(study, change);
    return !study->error->failed;
}

json_t *diagnose(mpelog_file *log, const struct diagnosis_request *request, struct error *error) {
    struct study *study = calloc(1, sizeof *study);
    if (!study) {
        fail_memory(error);
        return NULL;
    }
    struct settings settings;
    settings_read(&settings, ignore_warning);
    study->log = log;
    study->request = request;
    study->error = error;
    study->steps.directory = settings.tmpdir;
    if (study_open(study))
        follow_strands(study);
    if (check_changes(study))
        follow_critical_path(study);
    json_t *report = error->failed ? NULL : report_study(study);
    if (error->failed || !study_goes_on(study, 1)) {
        json_decref(report);
        report = NULL;
    }
    study_close(study);
    free(study);
    return report;
}
