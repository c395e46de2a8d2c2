/* The page with its style and scripts, as bundle.py makes it from page/. */
#ifndef VIEWER_SERVER_PAGE_H
#define VIEWER_SERVER_PAGE_H

#include <stddef.h>

extern const unsigned char viewer_page[];
extern const size_t viewer_page_size;

#endif
