/*
 * What scenarios are written with: those that come with walbuf, and those of a file given to --harness.
 */
#ifndef WALBUF_H
#define WALBUF_H

#include "access/xlogdefs.h"

#define WALBUF_PAGE XLOG_BLCKSZ
#define WALBUF_SEGMENT (4 * WALBUF_PAGE)
/* The log starts with segment 1. This is the position at which its page `n` begins. */
#define WALBUF_PAGE_AT(n) ((XLogRecPtr)WALBUF_SEGMENT + (n)*WALBUF_PAGE)
/* The room for records on the first page of a segment, and on the others. */
#define WALBUF_FIRST_ROOM (WALBUF_PAGE - 40)
#define WALBUF_ROOM (WALBUF_PAGE - 24)

#define WALBUF_MAX_BACKENDS 7
#define WALBUF_MAX_OUTCOMES 8

/* Backends on a small log, and what they must get up to. model/src/postgres/abi.rs mirrors it. */
typedef struct WalbufScenario {
    const char *name;
    /* One sentence on what races with what. */
    const char *about;
    /* Runs first, alone and in a backend of its own. It may be NULL. */
    void (*setup)(void);
    struct {
        const char *name;
        void (*run)(void);
    } backends[WALBUF_MAX_BACKENDS];
    /* Some execution must pass each of these to walbuf_reach, or the search is inconclusive. */
    const char *outcomes[WALBUF_MAX_OUTCOMES];
    /* wal_buffers, in pages. 0 stands for 2. */
    int buffers;
    /* The bound of the complete search. --deep adds one. */
    int preemptions;
    /* The most stale reads in one execution. 0 stands for no limit. */
    int stale_reads;
    /* If this is not 0, so many executions are sampled in place of a complete search. */
    int samples;
} WalbufScenario;

/* A --harness file may define these two: scenarios up to one with no name, and lines of StartupXLOG. */
extern const WalbufScenario walbuf_scenarios[];
extern void walbuf_startup(void);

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

/* Says that this execution has reached an outcome. `outcome` is a string constant. */
extern void walbuf_reach(const char *outcome);
/* Fails the execution. */
extern void walbuf_fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/* Gives a variable in shared memory its name in traces. The first form shows values as LSNs. */
#define WALBUF_NAME_LSN(variable) walbuf_name(&(variable), sizeof(variable), WALBUF_POSITION, #variable, 0)
#define WALBUF_NAME(variable) walbuf_name(&(variable), sizeof(variable), WALBUF_NUMBER, #variable, 0)

/* What a named variable is to the checker. model/src/postgres/abi.rs mirrors it. */
typedef enum WalbufRole {
    WALBUF_NUMBER,
    WALBUF_POSITION,
    WALBUF_LOCK_STATE,
    WALBUF_PAGES,
    WALBUF_TAG,
    WALBUF_INSERTED,
    WALBUF_WRITTEN,
    WALBUF_FLUSHED,
} WalbufRole;

/* `name` may hold a %d, which stands for `index`. */
extern void walbuf_name(const volatile void *start, size_t length, WalbufRole role, const char *name,
                        int index);

#endif
