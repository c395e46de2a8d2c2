/* MPE's ALOG text: on each line "type process task data cycle timestamp [text]". Header lines come
 * first, and a time in microseconds is cycle * rollover + timestamp. */
#pragma once

/* Types from 0 up are the program's events. */
enum alog_type {
    ALOG_CREATOR = -1,
    ALOG_EVENT_COUNT = -2,
    ALOG_PROCESSES = -3,
    ALOG_TASKS = -4,
    ALOG_EVENT_TYPES = -5,
    ALOG_FIRST_TIME = -6,
    ALOG_LAST_TIME = -7,
    ALOG_CYCLES = -8,
    ALOG_EVENT_NAME = -9,
    ALOG_EVENT_FORMAT = -10,
    ALOG_ROLLOVER = -11,
    ALOG_STATE = -13,
    ALOG_LAST_HEADER = -100,
    ALOG_SEND = -101,
    ALOG_RECEIVE = -102
};
