#include "base/array.h"
#include "clog/event_text.h"
#include "clog/payload.h"
#include "tests/unit/suite.h"

#include <math.h>
#include <stdlib.h>

#define LOGGED(literal)                                                                            \
    { literal, sizeof(literal) - 1 }

static struct bytes room;

static void free_room(void) {
    bytes_free(&room);
}

static const struct {
    struct span logged;
    const char *format, *text;
} examples[] = {{LOGGED("plain %d"), "n=%d", "plain %d"},
                {LOGGED("\0\4\xff\xff\xff\xfe"), "%d", "-2"},
                {LOGGED("\0\4\xff\xff\xff\xfe"), "%x", "fffffffe"},
                {LOGGED("\0\4\x7f\x80\0\0"), "%e", "inf"},
                {LOGGED("\0\4\0\1\0\2"), "%h", "1 0x0002"},
                {LOGGED("\0\2\0\1\0\2"), "%h", "1"},
                {LOGGED("\0\2\0\1"), "%h %h %s", "1 ? ?"},
                {LOGGED("\0\5\0\3a\0b"), "<%s>", "<a>"},
                {LOGGED("\0\3\0\2a"), "<%s>", "<?>"},
                {LOGGED("\0\2\0\0"), "%n%%%s%", "%n%%%"}};

START_TEST(payloads_follow_their_format) {
    ck_assert_str_eq(event_text(&room, examples[_i].logged, examples[_i].format),
                     examples[_i].text);
}
END_TEST

START_TEST(every_double_reads_back_exactly) {
    uint64_t seed = 6;
    for (int round = 0; round < 2000; round++) {
        char logged[PAYLOAD_HEAD + 8] = {0, 8};
        union {
            uint64_t bits;
            double value;
        } item = {0};
        for (size_t index = PAYLOAD_HEAD; index < sizeof logged; index++) {
            logged[index] = (char)suite_random(&seed, 256);
            item.bits = item.bits << 8 | (uint8_t)logged[index];
        }
        double shown = strtod(event_text(&room, (struct span){logged, sizeof logged}, "%E"), NULL);
        ck_assert(shown == item.value || (isnan(shown) && isnan(item.value)));
    }
}
END_TEST

/* Each payload has a block of its own size, so that the sanitizers see a read past it. */
START_TEST(a_damaged_payload_gives_one_whole_text) {
    static const char letters[] = "%%%%%shdlxXeEf ";
    uint64_t seed = 7;
    for (int round = 0; round < 5000; round++) {
        char format[16] = "";
        size_t size = PAYLOAD_HEAD + suite_random(&seed, PAYLOAD_CAPACITY + 8);
        char *logged = calloc(size, 1);
        for (size_t index = 1; index < size; index++)
            logged[index] = (char)(suite_random(&seed, 2) * suite_random(&seed, 256));
        for (size_t index = 0; index < sizeof format - 1; index++)
            format[index] = letters[suite_random(&seed, sizeof letters - 1)];
        const char *text = event_text(&room, (struct span){logged, size}, format);
        free(logged);
        ck_assert_uint_eq(strlen(text) + 1, room.size);
    }
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("event_text");
    tcase_add_checked_fixture(cases, NULL, free_room);
    tcase_add_loop_test(cases, payloads_follow_their_format, 0, COUNT_OF(examples));
    tcase_add_test(cases, every_double_reads_back_exactly);
    tcase_add_test(cases, a_damaged_payload_gives_one_whole_text);
    return suite_main("event_text", cases);
}
