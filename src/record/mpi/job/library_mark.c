/* Part of the logging library: tells `mpelog run` that a program has the library already. */
#include "record/preload/mark.h"

MARK_THIS_OBJECT(MARK_LIBRARY);
