/* Any bytes as the text of a picture. The font is the reader's, so widths are estimates. */
#include "base/text.h"
#include "export/svg/picture.h"

#include <stdio.h>

enum { MOST_SIZE = 1024, ELLIPSIS_WIDTH = 12, LEAST_LABEL_ROOM = 36 };

/* No line has room for what lies past MOST_SIZE. */
static const char *shown_of(struct svg_picture *picture, const char *text) {
    char start[MOST_SIZE + sizeof "..."];
    snprintf(start, sizeof start, "%.*s%s", MOST_SIZE, text,
             strnlen(text, MOST_SIZE + 1) > MOST_SIZE ? "..." : "");
    return text_printable(&picture->room, start);
}

/* A character's first byte has its whole width. */
static double width_of(char sign) {
    uint8_t byte = (uint8_t)sign;
    if (byte >= 0x80)
        return byte >= 0xe0 ? 12 : byte >= 0xc0 ? 8 : 0;
    if (strchr(" !'(),-./:;I[\\]fijlrt|", sign))
        return 3.7;
    return strchr("%@MWmw", sign) ? 10.5 : sign >= 'A' && sign <= 'Z' ? 8.5 : 6.8;
}

static double width_of_shown(const char *shown) {
    double width = 0;
    for (; *shown; shown++)
        width += width_of(*shown);
    return width;
}

double svg_text_width(struct svg_picture *picture, const char *text) {
    return ceil(width_of_shown(shown_of(picture, text)));
}

/* Returns the bytes that it took. XML has no way to write U+FFFE and U+FFFF. */
static size_t put_escaped(struct export_stream *stream, const char *at) {
    if (strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0) {
        stream_printf(stream, "\ufffd");
        return 3;
    }
    if (strchr("<>&", *at))
        stream_printf(stream, "&%s;", *at == '<' ? "lt" : *at == '>' ? "gt" : "amp");
    else
        stream_write(stream, at, 1);
    return 1;
}

void svg_text(struct svg_picture *picture, struct svg_place place, uint32_t color,
              const char *text) {
    struct export_stream *stream = &picture->stream;
    stream_printf(stream, "<text x=\"%g\" y=\"%g\" fill=\"#%06x\"", svg_rounded(place.x),
                  svg_rounded(place.middle + 4), color);
    if (place.anchor)
        stream_printf(stream, " text-anchor=\"%s\"", place.anchor);
    stream_printf(stream, ">");
    const char *at = shown_of(picture, text);
    bool is_cut = width_of_shown(at) > place.room;
    for (double used = 0; *at; at += put_escaped(stream, at))
        if ((used += width_of(*at)) > place.room - ELLIPSIS_WIDTH && is_cut)
            break;
    stream_printf(stream, "%s</text>\n", is_cut ? "\u2026" : "");
}

static uint32_t text_color_on(uint32_t color) {
    double luma = 0.299 * (color >> 16) + 0.587 * (color >> 8 & 255) + 0.114 * (color & 255);
    return luma > 140 ? SVG_TEXT_COLOR : 0xffffff;
}

void svg_label(struct svg_picture *picture, struct svg_box box, uint32_t color, const char *text) {
    struct svg_place place = {box.left + 4, box.top + fmin(box.height, SVG_LINE) / 2, box.width - 6,
                              NULL};
    if (box.height >= SVG_LOW_ROW && *text && place.room > 0 &&
        place.room >= fmin(LEAST_LABEL_ROOM, svg_text_width(picture, text)))
        svg_text(picture, place, text_color_on(color), text);
}
