/* The page with its style and scripts, as bundle.py makes it from page/. */
#pragma once

#include <stddef.h>

extern const unsigned char viewer_page[];
extern const size_t viewer_page_size;
