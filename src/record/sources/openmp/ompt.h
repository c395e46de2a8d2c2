/* Follows LLVM's runtime through OMPT, the standard's interface for tools. A runtime asks for its
 * one tool when it starts, by calling ompt_start_tool. Its slot for that call is rewritten, so the
 * library exports no such name, and a tool of the program's own goes first. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Does nothing unless the object is the first to import that function. */
void ompt_attach(const struct dl_phdr_info *runtime);
bool ompt_is_attached(void);
/* Why the runtime reports nothing, or NULL if it does. */
const char *ompt_obstacle(void);
