/* A window of a log as a picture for a paper or a slide; doc/guide/pictures.md describes it.
 *
 * svg.c asks analysis/scene for the scene that the viewer would show. The parts then scan it for
 * the names and marks that will appear, as the legend's size depends on them, and draw once the
 * layout is known. picture.h lists those parts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SVG_LEAST_WIDTH = 400, SVG_LEAST_HEIGHT = 300, SVG_MOST_PIXELS = 8192 };

/* The options of export_svg. A height of 0 follows the rows. */
struct svg_size {
    uint32_t width, height;
};

/* Reads "1200x600" or "1200". False also for a size past the limits. */
bool svg_parse_size(const char *text, struct svg_size *size);
