/* Colours as MPE's viewers know them: X11's classic names, in their exact spelling. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct x11_color {
    char text[24];    /* with no blank */
    bool is_replaced; /* by the nearest colour, or by gray */
};

/* Takes a name in any case, with any ":pattern" after it, or "#rrggbb". */
struct x11_color x11_color_of(const char *color);
/* Takes the same, and gives 0xRRGGBB. False for an unknown colour. */
bool x11_color_read(const char *color, uint32_t *rgb);
/* The X11 name for what has no colour of its own. */
const char *family_color(uint32_t family);
