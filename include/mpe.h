/* The MPE interface of mpelog. Link with -lmpelog. */
#ifndef _MPE_INCLUDE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): MPE's    \
                        own guard */
#define _MPE_INCLUDE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#include "mpe_log.h"

#endif
