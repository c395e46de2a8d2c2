/* Serves the page and its routes on 127.0.0.1, to those who know the token. */
#pragma once

#include "routes.h"

enum { TOKEN_SIZE = 32 };

struct server {
    struct routes *routes; /* they belong to the server's thread while it runs */
    uint16_t port;         /* 0 for any, until it has started */
    char token[TOKEN_SIZE + 1];
    struct MHD_Daemon *daemon;
};

bool server_start(struct server *server, struct error *error);
void server_stop(struct server *server);
