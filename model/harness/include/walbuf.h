/*
 * What scenarios are written with: those that come with walbuf, and those of a file given to --harness.
 * interface.h has WalbufScenario, and the sizes of a page and a segment.
 */
#ifndef WALBUF_H
#define WALBUF_H

#include "access/xlogdefs.h"

#include "interface.h"

/* The log starts with segment 1. This is the position at which its page `n` begins. */
#define WALBUF_PAGE_AT(n) ((XLogRecPtr)WALBUF_SEGMENT + (n)*WALBUF_PAGE)
/* The room for records on the first page of a segment, and on the others. */
#define WALBUF_FIRST_ROOM (WALBUF_PAGE - 40)
#define WALBUF_ROOM (WALBUF_PAGE - 24)

/*
 * A --harness file may define these three: scenarios up to one with no name, a step of start-up that comes
 * before shared memory is made, and the last step.
 */
extern __attribute__((visibility("default"))) const WalbufScenario walbuf_scenarios[];
extern __attribute__((visibility("default"))) void walbuf_settings(void);
extern __attribute__((visibility("default"))) void walbuf_startup(void);
/*
 * It may also define what the standby makes of a replication message of a new type. That must pass the WAL
 * for which the message stands, from `from` on, to walbuf_expect, and return its end.
 */
extern XLogRecPtr walbuf_standby_receives(const char *message, size_t length, XLogRecPtr from);

/* Inserts a record of 26 to 280 bytes, header included, and returns its end. */
extern XLogRecPtr walbuf_insert(int length);
/* Inserts a segment switch. */
extern void walbuf_switch(void);
/* XLogFlush, after which everything below `upto` must be synced. */
extern void walbuf_flush(XLogRecPtr upto);
/* The WAL writer's pass that replaces every page which is written. */
extern void walbuf_replace(void);
/* WaitXLogInsertionsToFinish. */
extern XLogRecPtr walbuf_await_insertions(XLogRecPtr upto);
/* A plain load of logInsertResult. */
extern XLogRecPtr walbuf_inserted(void);

/*
 * WALReadFromBuffers, whose bytes must be the log's. It returns where they end, and reaches "hit",
 * "short read" or "miss", or "nothing to read".
 */
extern XLogRecPtr walbuf_read_buffers(XLogRecPtr from, XLogRecPtr upto);
/* WALRead, whose bytes must be the log's. */
extern void walbuf_read_files(XLogRecPtr from, XLogRecPtr upto);
/* Fails exact-read unless `bytes`, which `who` gave, are the log's at `position`. */
extern void walbuf_expect(const char *who, XLogRecPtr position, const void *bytes, size_t length);

/*
 * From now on this backend must not need a time-out to end a wait on its latch. One that does fails
 * timely-wakeup. Such a wait, like any that has no time-out, reaches "slept".
 */
extern void walbuf_forbid_time_outs(void);
/* From now on this backend takes a signal with one of the tree's handlers, such as `die`. */
extern void walbuf_handle_signal(int signal, pqsigfunc handler);
/* Sends a signal to one of the scenario's backends, which count from 1. */
extern void walbuf_signal(int backend, int signal);
/* From now on this backend notices the postmaster's death. If it then exits, it reaches "exited". */
extern void walbuf_watch_postmaster(void);
/* The function for a scenario's last backend, if that is to be a postmaster which dies at any moment. */
extern void walbuf_die_as_postmaster(void);

/* Says that this execution has reached an outcome. `outcome` is a string constant. */
extern void walbuf_reach(const char *outcome);
/* Fails the execution, which then violates `property`. The format says what the backend does. */
extern void walbuf_violate(const char *property, const char *format, ...)
    __attribute__((noreturn, format(printf, 2, 3)));
/* The same for no-panic. */
extern void walbuf_fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/* Gives a variable in shared memory its name in traces. The first form shows values as LSNs. */
#define WALBUF_NAME_LSN(variable) walbuf_name(&(variable), sizeof(variable), WALBUF_POSITION, #variable, 0)
#define WALBUF_NAME(variable) walbuf_name(&(variable), sizeof(variable), WALBUF_NUMBER, #variable, 0)

/* Adds a line to the trace: a string constant, and then the name of a shared variable. */
extern void walbuf_note(const char *deed, const volatile void *variable);

/* `name` may hold a %d, which stands for `index`. */
extern void walbuf_name(const volatile void *start, size_t length, WalbufRole role, const char *name,
                        int index);

#endif
