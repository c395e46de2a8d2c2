/* The record definitions: what a frame's columns are, for readers that do not know them. */
#pragma once

#include "base/error.h"
#include "slog/sink.h"

bool slog_write_definitions(struct slog_sink sink, struct error *error);
