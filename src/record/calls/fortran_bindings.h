/* Tells the calls that a Fortran binding makes for itself from those that it passes on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Notes where a binding's code lies. Only one thread at a time may call it. */
void bindings_add(uintptr_t start, uintptr_t size);
bool is_in_binding(uintptr_t address);

/* Whether `caller` is in a binding, but not in its routine for `name` ("Comm_size"). */
bool is_bindings_own_call(const void *caller, const char *name);
