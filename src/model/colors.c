#include "model/colors.h"

#include "base/array.h"
#include "mpelog.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct known_color {
    const char *name;
    int rgb;
    int last_shade; /* as in "red4" and "gray100" */
    int brightest;  /* as in "red1" */
} known_colors[] = {{"AliceBlue", 0xf0f8ff, 0, 0},
                    {"AntiqueWhite", 0xfaebd7, 4, 0xffefdb},
                    {"aquamarine", 0x7fffd4, 4, 0x7fffd4},
                    {"azure", 0xf0ffff, 4, 0xf0ffff},
                    {"beige", 0xf5f5dc, 0, 0},
                    {"bisque", 0xffe4c4, 4, 0xffe4c4},
                    {"black", 0x000000, 0, 0},
                    {"BlanchedAlmond", 0xffebcd, 0, 0},
                    {"blue", 0x0000ff, 4, 0x0000ff},
                    {"BlueViolet", 0x8a2be2, 0, 0},
                    {"brown", 0xa52a2a, 4, 0xff4040},
                    {"burlywood", 0xdeb887, 4, 0xffd39b},
                    {"CadetBlue", 0x5f9ea0, 4, 0x98f5ff},
                    {"chartreuse", 0x7fff00, 4, 0x7fff00},
                    {"chocolate", 0xd2691e, 4, 0xff7f24},
                    {"coral", 0xff7f50, 4, 0xff7256},
                    {"CornflowerBlue", 0x6495ed, 0, 0},
                    {"cornsilk", 0xfff8dc, 4, 0xfff8dc},
                    {"cyan", 0x00ffff, 4, 0x00ffff},
                    {"DarkBlue", 0x00008b, 0, 0},
                    {"DarkCyan", 0x008b8b, 0, 0},
                    {"DarkGoldenrod", 0xb8860b, 4, 0xffb90f},
                    {"DarkGray", 0xa9a9a9, 0, 0},
                    {"DarkGreen", 0x006400, 0, 0},
                    {"DarkGrey", 0xa9a9a9, 0, 0},
                    {"DarkKhaki", 0xbdb76b, 0, 0},
                    {"DarkMagenta", 0x8b008b, 0, 0},
                    {"DarkOliveGreen", 0x556b2f, 4, 0xcaff70},
                    {"DarkOrange", 0xff8c00, 4, 0xff7f00},
                    {"DarkOrchid", 0x9932cc, 4, 0xbf3eff},
                    {"DarkRed", 0x8b0000, 0, 0},
                    {"DarkSalmon", 0xe9967a, 0, 0},
                    {"DarkSeaGreen", 0x8fbc8f, 4, 0xc1ffc1},
                    {"DarkSlateBlue", 0x483d8b, 0, 0},
                    {"DarkSlateGray", 0x2f4f4f, 4, 0x97ffff},
                    {"DarkSlateGrey", 0x2f4f4f, 0, 0},
                    {"DarkTurquoise", 0x00ced1, 0, 0},
                    {"DarkViolet", 0x9400d3, 0, 0},
                    {"DeepPink", 0xff1493, 4, 0xff1493},
                    {"DeepSkyBlue", 0x00bfff, 4, 0x00bfff},
                    {"DimGray", 0x696969, 0, 0},
                    {"DimGrey", 0x696969, 0, 0},
                    {"DodgerBlue", 0x1e90ff, 4, 0x1e90ff},
                    {"firebrick", 0xb22222, 4, 0xff3030},
                    {"FloralWhite", 0xfffaf0, 0, 0},
                    {"ForestGreen", 0x228b22, 0, 0},
                    {"gainsboro", 0xdcdcdc, 0, 0},
                    {"GhostWhite", 0xf8f8ff, 0, 0},
                    {"gold", 0xffd700, 4, 0xffd700},
                    {"goldenrod", 0xdaa520, 4, 0xffc125},
                    {"gray", 0xbebebe, 100, 0},
                    {"green", 0x00ff00, 4, 0x00ff00},
                    {"GreenYellow", 0xadff2f, 0, 0},
                    {"grey", 0xbebebe, 100, 0},
                    {"honeydew", 0xf0fff0, 4, 0xf0fff0},
                    {"HotPink", 0xff69b4, 4, 0xff6eb4},
                    {"IndianRed", 0xcd5c5c, 4, 0xff6a6a},
                    {"ivory", 0xfffff0, 4, 0xfffff0},
                    {"khaki", 0xf0e68c, 4, 0xfff68f},
                    {"lavender", 0xe6e6fa, 0, 0},
                    {"LavenderBlush", 0xfff0f5, 4, 0xfff0f5},
                    {"LawnGreen", 0x7cfc00, 0, 0},
                    {"LemonChiffon", 0xfffacd, 4, 0xfffacd},
                    {"LightBlue", 0xadd8e6, 4, 0xbfefff},
                    {"LightCoral", 0xf08080, 0, 0},
                    {"LightCyan", 0xe0ffff, 4, 0xe0ffff},
                    {"LightGoldenrod", 0xeedd82, 4, 0xffec8b},
                    {"LightGoldenrodYellow", 0xfafad2, 0, 0},
                    {"LightGray", 0xd3d3d3, 0, 0},
                    {"LightGreen", 0x90ee90, 0, 0},
                    {"LightGrey", 0xd3d3d3, 0, 0},
                    {"LightPink", 0xffb6c1, 4, 0xffaeb9},
                    {"LightSalmon", 0xffa07a, 4, 0xffa07a},
                    {"LightSeaGreen", 0x20b2aa, 0, 0},
                    {"LightSkyBlue", 0x87cefa, 4, 0xb0e2ff},
                    {"LightSlateBlue", 0x8470ff, 0, 0},
                    {"LightSlateGray", 0x778899, 0, 0},
                    {"LightSlateGrey", 0x778899, 0, 0},
                    {"LightSteelBlue", 0xb0c4de, 4, 0xcae1ff},
                    {"LightYellow", 0xffffe0, 4, 0xffffe0},
                    {"LimeGreen", 0x32cd32, 0, 0},
                    {"linen", 0xfaf0e6, 0, 0},
                    {"magenta", 0xff00ff, 4, 0xff00ff},
                    {"maroon", 0xb03060, 4, 0xff34b3},
                    {"MediumAquamarine", 0x66cdaa, 0, 0},
                    {"MediumBlue", 0x0000cd, 0, 0},
                    {"MediumOrchid", 0xba55d3, 4, 0xe066ff},
                    {"MediumPurple", 0x9370db, 4, 0xab82ff},
                    {"MediumSeaGreen", 0x3cb371, 0, 0},
                    {"MediumSlateBlue", 0x7b68ee, 0, 0},
                    {"MediumSpringGreen", 0x00fa9a, 0, 0},
                    {"MediumTurquoise", 0x48d1cc, 0, 0},
                    {"MediumVioletRed", 0xc71585, 0, 0},
                    {"MidnightBlue", 0x191970, 0, 0},
                    {"MintCream", 0xf5fffa, 0, 0},
                    {"MistyRose", 0xffe4e1, 4, 0xffe4e1},
                    {"moccasin", 0xffe4b5, 0, 0},
                    {"NavajoWhite", 0xffdead, 4, 0xffdead},
                    {"navy", 0x000080, 0, 0},
                    {"NavyBlue", 0x000080, 0, 0},
                    {"OldLace", 0xfdf5e6, 0, 0},
                    {"OliveDrab", 0x6b8e23, 4, 0xc0ff3e},
                    {"orange", 0xffa500, 4, 0xffa500},
                    {"OrangeRed", 0xff4500, 4, 0xff4500},
                    {"orchid", 0xda70d6, 4, 0xff83fa},
                    {"PaleGoldenrod", 0xeee8aa, 0, 0},
                    {"PaleGreen", 0x98fb98, 4, 0x9aff9a},
                    {"PaleTurquoise", 0xafeeee, 4, 0xbbffff},
                    {"PaleVioletRed", 0xdb7093, 4, 0xff82ab},
                    {"PapayaWhip", 0xffefd5, 0, 0},
                    {"PeachPuff", 0xffdab9, 4, 0xffdab9},
                    {"peru", 0xcd853f, 0, 0},
                    {"pink", 0xffc0cb, 4, 0xffb5c5},
                    {"plum", 0xdda0dd, 4, 0xffbbff},
                    {"PowderBlue", 0xb0e0e6, 0, 0},
                    {"purple", 0xa020f0, 4, 0x9b30ff},
                    {"red", 0xff0000, 4, 0xff0000},
                    {"RosyBrown", 0xbc8f8f, 4, 0xffc1c1},
                    {"RoyalBlue", 0x4169e1, 4, 0x4876ff},
                    {"SaddleBrown", 0x8b4513, 0, 0},
                    {"salmon", 0xfa8072, 4, 0xff8c69},
                    {"SandyBrown", 0xf4a460, 0, 0},
                    {"SeaGreen", 0x2e8b57, 4, 0x54ff9f},
                    {"seashell", 0xfff5ee, 4, 0xfff5ee},
                    {"sienna", 0xa0522d, 4, 0xff8247},
                    {"SkyBlue", 0x87ceeb, 4, 0x87ceff},
                    {"SlateBlue", 0x6a5acd, 4, 0x836fff},
                    {"SlateGray", 0x708090, 4, 0xc6e2ff},
                    {"SlateGrey", 0x708090, 0, 0},
                    {"snow", 0xfffafa, 4, 0xfffafa},
                    {"SpringGreen", 0x00ff7f, 4, 0x00ff7f},
                    {"SteelBlue", 0x4682b4, 4, 0x63b8ff},
                    {"tan", 0xd2b48c, 4, 0xffa54f},
                    {"thistle", 0xd8bfd8, 4, 0xffe1ff},
                    {"tomato", 0xff6347, 4, 0xff6347},
                    {"turquoise", 0x40e0d0, 4, 0x00f5ff},
                    {"violet", 0xee82ee, 0, 0},
                    {"VioletRed", 0xd02090, 4, 0xff3e96},
                    {"wheat", 0xf5deb3, 4, 0xffe7ba},
                    {"white", 0xffffff, 0, 0},
                    {"WhiteSmoke", 0xf5f5f5, 0, 0},
                    {"yellow", 0xffff00, 4, 0xffff00},
                    {"YellowGreen", 0x9acd32, 0, 0}};

static int distance(int left, int right) {
    int sum = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        int difference = (left >> shift & 255) - (right >> shift & 255);
        sum += difference * difference;
    }
    return sum;
}

static const struct known_color *nearest(int rgb) {
    const struct known_color *best = known_colors;
    for (size_t index = 1; index < COUNT_OF(known_colors); index++)
        if (distance(known_colors[index].rgb, rgb) < distance(best->rgb, rgb))
            best = &known_colors[index];
    return best;
}

enum { NO_SHADE = -1 };

static const struct known_color *look_up(const char *name, int *shade) {
    size_t letters = strcspn(name, "0123456789");
    char *end;
    long number = strtol(name + letters, &end, 10);
    for (const struct known_color *known = known_colors;
         !*end && known < known_colors + COUNT_OF(known_colors); known++) {
        if (strlen(known->name) != letters || strncasecmp(known->name, name, letters) != 0)
            continue;
        if (name[letters] &&
            (number > known->last_shade || (number == 0 && known->last_shade <= 4)))
            return NULL;
        *shade = name[letters] ? (int)number : NO_SHADE;
        return known;
    }
    return NULL;
}

static bool spell(const char *name, struct x11_color *spelled) {
    int shade;
    const struct known_color *known = look_up(name, &shade);
    if (known)
        snprintf(spelled->text, sizeof spelled->text, shade == NO_SHADE ? "%s" : "%s%d",
                 known->name, shade);
    return known;
}

/* Copies the name without its blanks, and returns what follows it. */
static const char *take_name(const char *color, struct x11_color *name) {
    size_t size = 0;
    for (; *color && *color != ':' && size + 1 < sizeof name->text; color++)
        if (*color != ' ')
            name->text[size++] = *color;
    name->text[size] = 0;
    return color;
}

static bool read_hexadecimal(const char *name, uint32_t *rgb) {
    if (name[0] != '#' || strlen(name) != 7 || strspn(name + 1, "0123456789abcdefABCDEF") != 6)
        return false;
    *rgb = (uint32_t)strtol(name + 1, NULL, 16);
    return true;
}

static uint32_t dimmed(int rgb, int part, int whole) {
    uint32_t result = 0;
    for (int shift = 0; shift < 24; shift += 8)
        result |= (uint32_t)(((rgb >> shift & 255) * part + whole / 2) / whole) << shift;
    return result;
}

bool x11_color_read(const char *color, uint32_t *rgb) {
    static const int brightness[] = {255, 238, 205, 139};
    struct x11_color name;
    take_name(color, &name);
    int shade;
    const struct known_color *known = look_up(name.text, &shade);
    if (!known)
        return read_hexadecimal(name.text, rgb);
    if (shade == NO_SHADE)
        *rgb = (uint32_t)known->rgb;
    else if (known->brightest && shade >= 1 && shade <= (int)COUNT_OF(brightness))
        *rgb = dimmed(known->brightest, brightness[shade - 1], brightness[0]);
    else
        *rgb = dimmed(0xffffff, shade, known->last_shade);
    return true;
}

struct x11_color x11_color_of(const char *color) {
    struct x11_color name, spelled = {.text = "gray"};
    color = take_name(color, &name);
    uint32_t rgb;
    if (read_hexadecimal(name.text, &rgb)) {
        const struct known_color *near = nearest((int)rgb);
        spell(near->name, &spelled);
        spelled.is_replaced = near->rgb != (int)rgb;
    } else if (*name.text && !spell(name.text, &spelled)) {
        spelled.is_replaced = true;
    }
    bool has_pattern = *color == ':' && color[1];
    for (const char *at = color; has_pattern && *at; at++)
        has_pattern = *at > ' ' && *at <= '~';
    size_t size = strlen(spelled.text);
    if (has_pattern && size + strlen(color) < sizeof spelled.text)
        memcpy(spelled.text + size, color, strlen(color) + 1);
    return spelled;
}

static const char *const family_colors[] = {
    [MPELOG_FAMILY_USER] = "gray",         [MPELOG_FAMILY_TRACER] = "maroon",
    [MPELOG_FAMILY_ENVIRONMENT] = "tan",   [MPELOG_FAMILY_SEND] = "blue",
    [MPELOG_FAMILY_RECEIVE] = "green",     [MPELOG_FAMILY_WAIT] = "red",
    [MPELOG_FAMILY_TEST] = "orange",       [MPELOG_FAMILY_REQUEST] = "salmon",
    [MPELOG_FAMILY_COLLECTIVE] = "purple", [MPELOG_FAMILY_COMMUNICATOR] = "OliveDrab",
    [MPELOG_FAMILY_DATATYPE] = "pink",     [MPELOG_FAMILY_ONE_SIDED] = "turquoise",
    [MPELOG_FAMILY_IO] = "brown",          [MPELOG_FAMILY_QUERY] = "LightGray",
    [MPELOG_FAMILY_OTHER] = "SlateGray",   [MPELOG_FAMILY_REGION] = "gray",
    [MPELOG_FAMILY_ATTRIBUTE] = "gray",    [MPELOG_FAMILY_COUNTER] = "SteelBlue",
    [MPELOG_FAMILY_SAMPLE] = "black",      [MPELOG_FAMILY_OPENMP] = "CadetBlue"};

const char *family_color(uint32_t family) {
    return family_colors[family < COUNT_OF(family_colors) ? family : MPELOG_FAMILY_OTHER];
}
