#include "merge/load/unify.h"

#include "spill/sorter.h"

enum { MAX_CHILDREN = 32 };

static void add_copies(struct sorter *sorter, struct items *items) {
    struct item_reader reader = items_read(items);
    for (const struct item *item; (item = items_next(&reader));)
        sorter_add(sorter, item->words, item->blob);
    items_close(&reader);
}

static void keep_first_of_each_key(struct sorter *sorter, struct items *kept) {
    int64_t words[UNIFY_WORDS], count = 0;
    sorter_finish(sorter);
    for (const struct item *item; (item = sorter_next(sorter));) {
        if (count > 0 && compare_words(item->words, words, UNIFY_KEYS) == 0)
            continue;
        memcpy(words, item->words, sizeof words);
        words[UNIFY_NUMBER] = count++;
        items_put(kept, words, item->blob);
    }
    sorter_free(sorter);
}

/* Leaves what the parent answered in `items`, and what each child asked in `asked`. */
static int ask_parent(struct worker *worker, struct items *items, struct items *asked) {
    struct sorter sorter = sorter_empty(&worker->scratch, UNIFY_WORDS, UNIFY_KEYS + 1);
    sorter_add_items(&sorter, items);
    int children = 0;
    for (int child; (child = tree_child(all_workers(worker), worker->index, children)) >= 0;
         children++) {
        asked[children] = items_empty(&worker->scratch, UNIFY_WORDS);
        worker_exchange_tapes(worker, TRANSPORT_NOBODY, NULL, child, &asked[children].tape);
        add_copies(&sorter, &asked[children]);
    }
    keep_first_of_each_key(&sorter, items);
    int parent = tree_parent(all_workers(worker), worker->index);
    if (parent != TRANSPORT_NOBODY) {
        worker_exchange_tapes(worker, parent, &items->tape, TRANSPORT_NOBODY, NULL);
        items_free(items);
        worker_exchange_tapes(worker, TRANSPORT_NOBODY, NULL, parent, &items->tape);
    }
    return children;
}

static void answer_child(struct worker *worker, int child, struct items *numbered,
                         struct items *asked) {
    struct items answer = items_empty(&worker->scratch, UNIFY_WORDS);
    struct item_reader known = items_read(numbered), questions = items_drain(asked);
    const struct item *question = items_next(&questions);
    for (const struct item *item; question && (item = items_next(&known));) {
        if (compare_words(item->words, question->words, UNIFY_KEYS) == 0) {
            items_put(&answer, item->words, NO_BLOB);
            question = items_next(&questions);
        }
    }
    items_close(&known);
    items_close(&questions);
    worker_exchange_tapes(worker, child, &answer.tape, TRANSPORT_NOBODY, NULL);
    items_free(&answer);
}

void unify_everywhere(struct worker *worker, struct items *items) {
    struct items asked[MAX_CHILDREN];
    for (int index = ask_parent(worker, items, asked); index-- > 0;) {
        worker_exchange_tapes(worker, tree_child(all_workers(worker), worker->index, index),
                              &items->tape, TRANSPORT_NOBODY, NULL);
        items_free(&asked[index]);
    }
}

void unify_numbers(struct worker *worker, struct items *items) {
    struct items asked[MAX_CHILDREN];
    for (int index = ask_parent(worker, items, asked); index-- > 0;)
        answer_child(worker, tree_child(all_workers(worker), worker->index, index), items,
                     &asked[index]);
}
