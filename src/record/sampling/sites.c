#include "record/sampling/sites.h"

#include "base/hash.h"
#include "base/map.h"
#include "record/process/modules.h"
#include "record/runtime/run.h"

/* Under the lock of the modules. */
static struct map sites = {.value_size = sizeof(uint32_t)};

/* All addresses outside the known modules are one site, since they would tell a reader nothing. */
static uint32_t site_at(uint32_t caller, const struct module *module, uintptr_t address) {
    uint64_t offset = module ? address - module->base : 0;
    uint64_t key = hash_word(hash_word(module ? module->identity : 0, offset), caller);
    uint32_t *site = sites.count < MOST_SITES ? map_insert(&sites, key) : map_find(&sites, key);
    if (!site || *site)
        return site ? *site : 0;
    *site = (uint32_t)sites.count;
    run_define((struct clog_definition){
        .type = CLOG_DEFINE_SITE,
        .numbers = {[SITE_INDEX] = *site, [SITE_CALLER] = caller, [SITE_OFFSET] = (int64_t)offset},
        .texts = {[SITE_MODULE] = span_of(module ? module->path : ""),
                  [SITE_BUILD_ID] = span_of(module ? module->build_id : "")}});
    return *site;
}

uint32_t site_of_path(const uintptr_t *path, size_t depth, uint64_t generation) {
    /* The callers of unknown code may have been found with the tables of other code. */
    size_t trusted = 0;
    while (trusted < depth && module_at(path[trusted++], generation))
        continue;
    uint32_t site = 0;
    while (trusted-- > 0 &&
           (site = site_at(site, module_at(path[trusted], generation), path[trusted])))
        continue;
    return site;
}

size_t sites_count(void) {
    return sites.count;
}

void sites_forget(void) {
    modules_enter();
    map_free(&sites);
    modules_leave();
}
