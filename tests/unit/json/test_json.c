#include "tests/unit/suite.h"
#include "json/json.h"

#include <math.h>

static void expect(struct json *json, const char *expected) {
    bytes_append(json->out, "", 1);
    ck_assert_str_eq((const char *)json->out->data, expected);
    bytes_free(json->out);
}

static void write_sample(struct json *json) {
    json_begin_object(json, NULL);
    json_begin_lines(json, "rows");
    json_begin_object(json, NULL);
    json_add_key(json, "a\"");
    json_add_int(json, NULL, -(INT64_C(1) << 53));
    json_add_count(json, "b", UINT64_MAX);
    json_end(json);
    json_add_int(json, NULL, (INT64_C(1) << 53) - 1);
    json_end(json);
    json_begin_lines(json, "none");
    json_end(json);
    json_end(json);
}

START_TEST(each_style_has_its_spaces_and_its_large_numbers) {
    static const char *const expected[] = {
        [JSON_STYLE_COMPACT] = "{\"rows\":[\n"
                               "{\"a\\\"\":-9007199254740992,\"b\":18446744073709551615},\n"
                               "9007199254740991\n],\"none\":[]}",
        [JSON_STYLE_DOCUMENT] = "{\n  \"rows\": [\n"
                                "    {\"a\\\"\": -9007199254740992, \"b\": 1.84467440737096e19},\n"
                                "    9007199254740991\n  ],\n  \"none\": []\n}\n",
        [JSON_STYLE_PAGE] = "{\"rows\":["
                            "{\"a\\\"\":\"-9007199254740992\",\"b\":18446744073709551615},"
                            "9007199254740991],\"none\":[]}"};
    for (int style = 0; style <= JSON_STYLE_PAGE; style++) {
        struct json json = {.out = &(struct bytes){0}, .style = style};
        write_sample(&json);
        expect(&json, expected[style]);
    }
}
END_TEST

START_TEST(any_bytes_become_printable_ascii) {
    struct json json = {.out = &(struct bytes){0}};
    json_add_text(&json, NULL, "/\\\b\f\n\r\t\x01\x7f\xc3\xa9\xf0\x9f\x98\x80\xff\xed\xa0");
    ck_assert_uint_eq(json.mended_texts, 1);
    expect(&json,
           "\"/\\\\\\b\\f\\n\\r\\t\\u0001\\u007F\\u00E9\\uD83D\\uDE00\\uFFFD\\uFFFD\\uFFFD\"");
}
END_TEST

START_TEST(reals_stay_reals) {
    struct json json = {.out = &(struct bytes){0}};
    const double numbers[] = {3, 1.0 / 3, -2.5e-7, 1e20, NAN, -INFINITY};
    json_begin_array(&json, NULL);
    for (size_t index = 0; index < sizeof numbers / sizeof *numbers; index++)
        json_add_real(&json, NULL, numbers[index]);
    json_add_thousandths(&json, NULL, 7);
    json_end(&json);
    expect(&json, "[3.0,0.333333333333333,-2.5e-7,1e20,null,null,0.007]");
}
END_TEST

START_TEST(arrays_within_arrays_keep_their_first_items) {
    struct json json = {.out = &(struct bytes){0}, .most_items = 2};
    json_begin_array(&json, NULL);
    for (int count = 3; count > 0; count--) {
        json_begin_array(&json, NULL);
        for (int item = 0; item < count; item++)
            json_add_int(&json, NULL, count);
        json_end(&json);
    }
    json_end(&json);
    expect(&json, "[[3,3],[2,2]]");
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("json");
    tcase_add_test(cases, each_style_has_its_spaces_and_its_large_numbers);
    tcase_add_test(cases, any_bytes_become_printable_ascii);
    tcase_add_test(cases, reals_stay_reals);
    tcase_add_test(cases, arrays_within_arrays_keep_their_first_items);
    return suite_main("json", cases);
}
