#include "merge/transport/threads.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum { STACK_SIZE = 512 * 1024 };

/* A worker offers one message at a time, and waits until the receiver has copied it. */
struct member {
    struct transport transport;
    struct crew *crew;
    pthread_t thread;
    pthread_cond_t changed;
    int offered_to;
    struct span offer;
};

struct crew {
    pthread_mutex_t lock;
    struct member *members;
    bool is_complete;
    void (*work)(struct transport *, void *);
    void *context;
};

static size_t take_offer(struct member *self, struct member *sender, void *in, size_t capacity) {
    while (sender->offered_to != self->transport.worker)
        pthread_cond_wait(&self->changed, &self->crew->lock);
    size_t size = sender->offer.size < capacity ? sender->offer.size : capacity;
    if (size > 0)
        memcpy(in, sender->offer.data, size);
    sender->offered_to = TRANSPORT_NOBODY;
    pthread_cond_signal(&sender->changed);
    return size;
}

static size_t exchange(struct transport *transport, int to, struct span out, int from, void *in,
                       size_t capacity) {
    struct member *self = (struct member *)transport;
    struct crew *crew = self->crew;
    pthread_mutex_lock(&crew->lock);
    self->offered_to = to;
    self->offer = out;
    if (to != TRANSPORT_NOBODY)
        pthread_cond_signal(&crew->members[to].changed);
    size_t size =
        from == TRANSPORT_NOBODY ? 0 : take_offer(self, &crew->members[from], in, capacity);
    while (self->offered_to != TRANSPORT_NOBODY)
        pthread_cond_wait(&self->changed, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
    return size;
}

/* The lock is held while threads are made, so none starts work unless all exist. */
static void *run_member(void *argument) {
    struct member *self = argument;
    pthread_mutex_lock(&self->crew->lock);
    bool is_complete = self->crew->is_complete;
    pthread_mutex_unlock(&self->crew->lock);
    if (is_complete)
        self->crew->work(&self->transport, self->crew->context);
    return NULL;
}

bool run_worker_threads(int workers, void (*work)(struct transport *transport, void *context),
                        void *context, struct error *error) {
    struct crew crew = {.lock = PTHREAD_MUTEX_INITIALIZER, .work = work, .context = context};
    crew.members = calloc((size_t)workers, sizeof *crew.members);
    if (!crew.members)
        return fail_memory(error);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_mutex_lock(&crew.lock);
    int started = 0;
    for (; started < workers; started++) {
        struct member *member = &crew.members[started];
        *member = (struct member){
            .transport = {.worker = started, .workers = workers, .exchange = exchange},
            .crew = &crew,
            .changed = PTHREAD_COND_INITIALIZER,
            .offered_to = TRANSPORT_NOBODY};
        errno = pthread_create(&member->thread, &attributes, run_member, member);
        if (errno != 0) {
            fail_errno(error, "cannot start %d threads", workers);
            break;
        }
    }
    crew.is_complete = started == workers;
    pthread_mutex_unlock(&crew.lock);
    for (int index = 0; index < started; index++)
        pthread_join(crew.members[index].thread, NULL);
    pthread_attr_destroy(&attributes);
    free(crew.members);
    return crew.is_complete;
}
