/* Entries of the profile and the definitions that a program keeps for itself. */
#include "slog.h"

void SLOG_RecDef_Assign(SLOG_recdef_t *recdef, SLOG_intvltype_t intvltype, SLOG_bebit_t bebit_0,
                        SLOG_bebit_t bebit_1, SLOG_N_assocs_t Nassocs, SLOG_N_args_t Nargs) {
    if (recdef)
        *recdef = (SLOG_recdef_t){intvltype, {bebit_0, bebit_1}, Nassocs, Nargs, SLOG_FALSE};
}

static void assign_text(char field[SLOG_STRING_LEN], const char *text) {
    snprintf(field, SLOG_STRING_LEN, "%s", text ? text : "");
}

void SLOG_IntvlInfo_Assign(SLOG_intvlinfo_t *info, SLOG_intvltype_t intvltype, SLOG_bebit_t bebit_0,
                           SLOG_bebit_t bebit_1, const char *classtype, const char *label,
                           const char *color) {
    /* The texts may be the fields of `info` itself. */
    SLOG_intvlinfo_t fresh = {.intvltype = intvltype, .bebits = {bebit_0, bebit_1}};
    assign_text(fresh.classtype, classtype);
    assign_text(fresh.label, label);
    assign_text(fresh.color, color);
    if (info)
        *info = fresh;
}

void SLOG_RecDef_Print(const SLOG_recdef_t *recdef, FILE *out) {
    if (recdef && out)
        fprintf(out, "[ %d, (%d, %d), %d, %d ]", recdef->intvltype, recdef->bebits[0],
                recdef->bebits[1], recdef->Nassocs, recdef->Nargs);
}

void SLOG_IntvlInfo_Print(const SLOG_intvlinfo_t *info, FILE *out) {
    if (info && out)
        fprintf(out, "[ %d, (%d, %d), %.*s, %.*s, %.*s ]", info->intvltype, info->bebits[0],
                info->bebits[1], SLOG_STRING_LEN, info->classtype, SLOG_STRING_LEN, info->label,
                SLOG_STRING_LEN, info->color);
}
