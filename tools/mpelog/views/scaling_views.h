/* The result of mpelog scaling, as text and as JSON. */
#pragma once

#include "analysis/scaling/scaling.h"

void print_scaling(const struct scaling *scaling, bool shows_all);
void write_scaling(const struct scaling *scaling);
