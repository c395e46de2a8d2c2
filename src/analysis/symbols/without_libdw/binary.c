#include "analysis/symbols/binary.h"

struct binary *binary_open(const char *path, const char *build_id, struct error *why) {
    (void)path, (void)build_id;
    fail(why, "is not read, as this mpelog was built without elfutils' libdw");
    return NULL;
}

bool binary_look_up(struct binary *binary, uint64_t address, struct text_set *texts,
                    frame_list *frames) {
    (void)binary, (void)address, (void)texts, (void)frames;
    return true;
}

bool binary_has_lines(const struct binary *binary) {
    (void)binary;
    return false;
}

bool binary_section_holds(const struct binary *binary, const char *name, uint64_t address) {
    (void)binary, (void)name, (void)address;
    return false;
}

void binary_close(struct binary *binary) {
    (void)binary;
}
