#include "tools/viewer/server/server.h"

bool server_start(struct server *server, struct error *error) {
    (void)server;
    return fail(error, "this mpelog was built without libmicrohttpd, so it cannot serve a log; "
                       "'mpelog report' writes the same page as a file");
}

void server_stop(struct server *server) {
    (void)server;
}
