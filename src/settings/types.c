/* Parsers for values as people type them. */
#include "settings/table.h"

#include <string.h>

static const char BLANKS[] = " \t\r\n";

/* Not tolower, which follows the traced program's locale. */
static int ascii_lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool is_word(const char *text, const char *word) {
    text += strspn(text, BLANKS);
    for (; *word; text++, word++)
        if (ascii_lower(*text) != *word)
            return false;
    return text[strspn(text, BLANKS)] == '\0';
}

static bool is_one_of(const char *text, const char *const *words) {
    for (; *words; words++)
        if (is_word(text, *words))
            return true;
    return false;
}

static bool parse_switch(const char *text, void *field) {
    static const char *const on[] = {"yes", "y", "true", "on", "1", NULL};
    static const char *const off[] = {"no", "n", "false", "off", "0", NULL};
    if (!is_one_of(text, on) && !is_one_of(text, off))
        return false;
    *(bool *)field = is_one_of(text, on);
    return true;
}

static bool parse_text(const char *text, void *field) {
    size_t size = strlen(text) + 1;
    if (size > PATH_MAX)
        return false;
    memcpy(field, text, size);
    return true;
}

static bool parse_clock(const char *text, void *field) {
    if (is_word(text, "auto"))
        *(int *)field = CLOCK_CHOICE_AUTO;
    else if (is_word(text, "monotonic") || is_word(text, "clock_monotonic"))
        *(int *)field = CLOCK_CHOICE_MONOTONIC;
    else
        return false;
    return true;
}

const struct setting_type setting_switch = {"yes|no", "yes or no", parse_switch};
const struct setting_type setting_path = {"PATH", "a shorter path", parse_text};
const struct setting_type setting_list = {"LIST", "a shorter list", parse_text};
const struct setting_type setting_clock = {"auto|monotonic", "auto or monotonic", parse_clock};
