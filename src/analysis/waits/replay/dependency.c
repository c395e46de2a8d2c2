#include "analysis/waits/replay/dependency.h"

#include "base/heap.h"

#include <stdlib.h>

struct dependency *dependency_new(struct dependency_pool *pool, enum dependency_kind kind) {
    struct dependency *dependency = pool->spares;
    if (dependency)
        pool->spares = dependency->next_spare;
    else
        dependency = malloc(sizeof *dependency);
    if (dependency)
        dependency->kind = kind;
    else
        fail_memory(pool->trace->error);
    return dependency;
}

void dependency_free(struct dependency_pool *pool, struct dependency *dependency) {
    if (dependency->kind == ON_MEMBERS)
        instance_release(pool, dependency->membership.instance);
    dependency->next_spare = pool->spares;
    pool->spares = dependency;
}

struct collective_instance *instance_new(struct dependency_pool *pool) {
    struct collective_instance *instance = pool->spare_instances;
    if (instance)
        pool->spare_instances = instance->next_spare;
    else if (!(instance = calloc(1, sizeof *instance)))
        return NULL;
    *instance = (struct collective_instance){
        .references = 1,
        .arrivals = {instance->arrivals.items, 0, instance->arrivals.capacity},
        .returns = {instance->returns.items, 0, instance->returns.capacity}};
    return instance;
}

void instance_release(struct dependency_pool *pool, struct collective_instance *instance) {
    if (--instance->references > 0)
        return;
    instance->next_spare = pool->spare_instances;
    pool->spare_instances = instance;
}

void dependency_pool_close(struct dependency_pool *pool) {
    for (struct dependency *dependency; (dependency = pool->spares);) {
        pool->spares = dependency->next_spare;
        free(dependency);
    }
    for (struct collective_instance *instance; (instance = pool->spare_instances);) {
        pool->spare_instances = instance->next_spare;
        free(instance->arrivals.items);
        free(instance->returns.items);
        free(instance);
    }
}

static inline bool is_earlier(const struct queued_dependency *left,
                              const struct queued_dependency *right) {
    return left->at_ns < right->at_ns;
}

DEFINE_HEAP(heap, dependency_queue, is_earlier)

void queue_add(struct dependency_pool *pool, dependency_queue *queue, int64_t at_ns,
               struct dependency *dependency) {
    if (heap_push(queue, (struct queued_dependency){at_ns, dependency}))
        return;
    dependency_free(pool, dependency);
    fail_memory(pool->trace->error);
}

struct dependency *queue_take(dependency_queue *queue) {
    return heap_pop(queue).dependency;
}

void queue_free(struct dependency_pool *pool, dependency_queue *queue) {
    for (size_t at = 0; at < queue->count; at++)
        dependency_free(pool, queue->items[at].dependency);
    free(queue->items);
}
