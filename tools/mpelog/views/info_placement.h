/* The placement as `info` shows it: each key with its values, and the ranks that have them. */
#pragma once

#include "tools/mpelog/cli/command.h"

void print_placement(struct request *request);
