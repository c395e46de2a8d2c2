#include "api/mpe/logging/packed.h"

#include "api/mpe/exports.h"
#include "base/map.h"
#include "record/notices/say.h"
#include "record/runtime/run.h"

#include <errno.h>

_Static_assert(PAYLOAD_CAPACITY == MPE_LOG_BYTESIZE, "the log holds a whole buffer");

enum { SHARD_BITS = 4 };

struct packing {
    uint8_t position; /* after the latest item */
    uint8_t size;     /* more, if an early item was packed anew and the rest left in place */
    char bytes[PAYLOAD_CAPACITY];
};

/* By address. Several, so that threads seldom wait for each other. */
static struct shard {
    _Alignas(64) pthread_mutex_t lock;
    struct map packings;
} shards[1 << SHARD_BITS];
static atomic_bool has_packed;

static _Thread_local struct {
    const char *buffer;
    struct packing packing;
} latest;

static void start_shards(void) {
    for (size_t index = 0; index < COUNT_OF(shards); index++)
        shards[index] = (struct shard){PTHREAD_MUTEX_INITIALIZER, MAP_OF(struct packing)};
    has_packed = true;
}

static struct shard *lock_shard(const char *buffer) {
    struct shard *shard = &shards[(uintptr_t)buffer * 0x9e3779b97f4a7c15U >> (64 - SHARD_BITS)];
    pthread_mutex_lock(&shard->lock);
    return shard;
}

static void remember(const char *buffer, size_t position) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, start_shards);
    struct shard *shard = lock_shard(buffer);
    struct packing *packing = map_insert(&shard->packings, (uintptr_t)buffer);
    if (packing) {
        memcpy(packing->bytes, buffer, position);
        packing->position = (uint8_t)position;
        packing->size = packing->size > position ? packing->size : (uint8_t)position;
        latest.buffer = buffer;
        latest.packing = *packing;
    }
    pthread_mutex_unlock(&shard->lock);
    if (!packing)
        run_count(CLOG_UNTRACKED);
    errno = saved_errno;
}

/* Stops at the first difference, as the address may now be that of something shorter. */
static size_t matching_size(const struct packing *packing, const char *buffer, size_t limit) {
    size_t same = 0;
    while (same < packing->size && same < limit && buffer[same] == packing->bytes[same])
        same++;
    return same == packing->size ? same : same >= packing->position ? packing->position : 0;
}

void packed_note_copy(const char *buffer, size_t length) {
    if (buffer == latest.buffer || matching_size(&latest.packing, buffer, length) == 0 ||
        is_forked_child())
        return;
    int saved_errno = errno;
    struct shard *shard = lock_shard(buffer);
    struct packing *packing = map_insert(&shard->packings, (uintptr_t)buffer);
    /* A payload of its own may begin like the latest one. */
    if (packing && matching_size(packing, buffer, length) < latest.packing.position)
        *packing = latest.packing;
    pthread_mutex_unlock(&shard->lock);
    if (!packing)
        run_count(CLOG_UNTRACKED);
    errno = saved_errno;
}

size_t packed_recall(const char *buffer, size_t limit,
                     char payload[PAYLOAD_HEAD + PAYLOAD_CAPACITY]) {
    if (!has_packed)
        return 0;
    struct shard *shard = lock_shard(buffer);
    const struct packing *packing = map_find(&shard->packings, (uintptr_t)buffer);
    size_t size = packing ? matching_size(packing, buffer, limit) : 0;
    if (size > 0) {
        payload[PAYLOAD_MARK] = '\0';
        payload[PAYLOAD_POSITION] = (char)packing->position;
        memcpy(payload + PAYLOAD_HEAD, packing->bytes, size);
    }
    pthread_mutex_unlock(&shard->lock);
    return size > 0 ? PAYLOAD_HEAD + size : 0;
}

static char *put_big_endian(char *out, const void *item, size_t size) {
    while (size > 0)
        *out++ = ((const char *)item)[--size];
    return out;
}

static int refuse_letter(char letter) {
    static atomic_flag has_told = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_told))
        say("MPE_Log_pack has no type '%c'; it takes s, h, d, l, x, X, e and E",
            letter ? letter : '?');
    return MPE_LOG_PACK_FAIL;
}

int MPE_Log_pack(MPE_LOG_BYTES bytebuf, int *position, char tokentype, int count,
                 const void *data) {
    size_t item_size = payload_item_size(tokentype);
    if (item_size == 0)
        return refuse_letter(tokentype);
    if (!bytebuf || !position || *position < 0 || count < 0 || (count > 0 && !data))
        return MPE_LOG_PACK_FAIL;
    size_t head = tokentype == 's' ? PAYLOAD_LENGTH_SIZE : 0;
    size_t end = (size_t)*position + head + (size_t)count * item_size;
    if (end > PAYLOAD_CAPACITY)
        return MPE_LOG_PACK_FAIL;
    char *out = put_big_endian(bytebuf + *position, &count, head);
    for (int index = 0; index < count; index++)
        out = put_big_endian(out, (const char *)data + index * item_size, item_size);
    *position = (int)end;
    /* A child logs nothing, and may have been born with a lock held. */
    if (!is_forked_child())
        remember(bytebuf, end);
    return MPE_LOG_OK;
}
