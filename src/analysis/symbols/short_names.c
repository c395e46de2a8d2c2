#include "analysis/symbols/short_names.h"

#include "base/text.h"

#include <ctype.h>

struct shortener {
    const char *at, *end;
    char kept[2 * sizeof(struct short_name)];
    size_t size;
    bool is_past_parameters;
};

static bool is_next(const struct shortener *name, const char *text) {
    return (size_t)(name->end - name->at) >= strlen(text) &&
           memcmp(name->at, text, strlen(text)) == 0;
}

static bool is_next_of(const struct shortener *name, const char *signs) {
    return name->at < name->end && strchr(signs, *name->at);
}

static bool skip(struct shortener *name, const char *text) {
    bool is_there = is_next(name, text);
    name->at += is_there ? strlen(text) : 0;
    return is_there;
}

static void keep(struct shortener *name, size_t count) {
    for (; count > 0; count--, name->at++)
        if (name->size + 1 < sizeof name->kept)
            name->kept[name->size++] = *name->at;
}

/* Between round brackets, "<" and ">" may be comparisons. */
static void skip_brackets(struct shortener *name) {
    int round = 0, pointed = 0;
    do {
        char sign = *name->at++;
        round += (sign == '(' || sign == '[') - (sign == ')' || sign == ']');
        pointed += round ? 0 : (sign == '<') - (sign == '>');
    } while (name->at < name->end && (round > 0 || pointed > 0));
}

static bool is_at_operator(const struct shortener *name) {
    if (!is_next(name, "operator") || (name->size && name->kept[name->size - 1] != ':'))
        return false;
    const char *after = name->at + strlen("operator");
    return after < name->end && !isalnum((unsigned char)*after) && *after != '_';
}

static void keep_operator(struct shortener *name) {
    keep(name, strlen("operator"));
    bool is_in_words = is_next(name, " ");
    if (is_next(name, "()") || is_next(name, "[]"))
        keep(name, 2);
    while (is_in_words ? name->at < name->end && !is_next_of(name, "(<")
                       : is_next_of(name, "+-*/%^&|~!=<>,"))
        keep(name, 1);
    skip(name, " ");
}

static void take_part(struct shortener *name) {
    if (skip(name, "(anonymous namespace)::"))
        return;
    if (is_at_operator(name)) {
        keep_operator(name);
    } else if (is_next_of(name, "(<[")) {
        name->is_past_parameters |=
            is_next(name, "(") && name->size && !memchr(name->kept, '{', name->size);
        skip_brackets(name);
    } else if (skip(name, " ")) {
        /* A blank ends the return type, or begins what qualifies a method. */
        if (name->is_past_parameters)
            while (name->at < name->end && !is_next_of(name, ":"))
                name->at++;
        else
            name->size = 0;
    } else {
        keep(name, 1);
    }
}

static struct short_name shorten(struct span function) {
    struct shortener name = {.at = function.data, .end = function.data + function.size};
    while (name.at < name.end)
        take_part(&name);
    bool is_cxx = memchr(function.data, '(', function.size) ||
                  memchr(function.data, '<', function.size) ||
                  memmem(function.data, function.size, "::", 2);
    struct span kept = is_cxx && name.size ? (struct span){name.kept, name.size} : function;
    struct short_name result = {""};
    size_t size = utf8_fitting_size(kept, sizeof result.text - sizeof "...");
    memcpy(result.text, kept.data, size);
    if (size < kept.size)
        memcpy(result.text + size, "...", sizeof "...");
    return result;
}

struct short_name short_name(const char *function) {
    return shorten(span_of(function));
}

/* The size of the function in "FUNCTION (PLACE)". A place has a line or an offset. */
static size_t function_size(struct span label) {
    if (label.size < 2 || label.data[label.size - 1] != ')' ||
        !isxdigit((unsigned char)label.data[label.size - 2]))
        return 0;
    for (size_t at = label.size - 2; at > 0; at--)
        if (label.data[at] == '(' && label.data[at - 1] == ' ')
            return at - 1;
    return 0;
}

const char *short_labels(struct bytes *room, const char *path) {
    room->size = 0;
    while (*path) {
        const char *sign = strstr(path, CALLER_SIGN);
        size_t size = sign ? (size_t)(sign - path) : strlen(path);
        size_t function = function_size((struct span){path, size});
        struct short_name name = shorten((struct span){path, function});
        size += sign ? strlen(CALLER_SIGN) : 0;
        bytes_append(room, name.text, strlen(name.text));
        bytes_append(room, path + function, size - function);
        path += size;
    }
    bytes_append(room, "", 1);
    return room->failed ? "" : (const char *)room->data;
}
