/*
 * WAIT FOR LSN against each of its wakers, if the tree has it.
 */
#include "waits.h"

#if __has_include("access/xlogwait.h")

#include <signal.h>

#include "access/xlogwait.h"
#include "replication/walreceiver.h"
#include "tcop/tcopprot.h"

/* The kinds of wait have been renamed, but have kept their order. The primary's flush is the last. */
#define KINDS lengthof(waitLSNState->minWaitedLSN)
enum { REPLAY, WRITE, STANDBY_FLUSH, PRIMARY_FLUSH = KINDS - 1 };
/* A scenario with no name ends the list, so a tree that has only two kinds gets none of the last ones. */
#define FOR_A_RECEIVER(name) (KINDS > 2 ? name : NULL)

void name_lsn_variables(void) {
    for (int kind = 0; kind < KINDS; kind++)
        walbuf_name(&waitLSNState->minWaitedLSN[kind], 8, WALBUF_POSITION, "minWaitedLSN[%d]", kind);
}

static void await(int kind, XLogRecPtr position, WaitLSNResult expected) {
    walbuf_forbid_time_outs();
    if (WaitForLSN(kind, position, 0) != expected)
        walbuf_fail("gets the wrong result from WaitForLSN");
}

#define WAITERS_FOR(name, kind)                                                                              \
    static void await_##name(void) {                                                                         \
        await(kind, SECOND_END, WAIT_LSN_RESULT_SUCCESS);                                                    \
    }                                                                                                        \
    static pg_attribute_unused() void await_##name##_in_vain(void) {                                         \
        await(kind, SECOND_END + WALBUF_PAGE, WAIT_LSN_RESULT_NOT_IN_RECOVERY);                              \
    }

WAITERS_FOR(replay, REPLAY)
WAITERS_FOR(write, WRITE)
WAITERS_FOR(standby_flush, STANDBY_FLUSH)
WAITERS_FOR(flush, PRIMARY_FLUSH)

static void await_flush_or_die(void) {
    walbuf_handle_signal(SIGTERM, die);
    await_flush();
}

static void terminate_and_commit(void) {
    walbuf_signal(1, SIGTERM);
    commit_second();
}

static void receive_twice(void) {
    receive_second();
    /* The startup process does this when it goes on to another timeline. */
    RequestXLogStreaming(2, FIRST_END, NULL, NULL, false);
    receive_second();
}

#define WAIT(title, sentence, first, bound, ...)                                                             \
    {                                                                                                        \
        .name = title, .about = sentence, .setup = first, .backends = {__VA_ARGS__}, .outcomes = {"slept"},  \
        .preemptions = bound,                                                                                \
    }

EXPORT const WalbufScenario lsn_scenarios[] = {
    WAIT("lsn-replay", "Replay must end a wait for replay.", become_standby, 2, {"waiter", await_replay},
         {"startup process", replay_second}),
    WAIT("lsn-promotion", "A promotion must end a wait for replay.", become_standby, 2,
         {"waiter", await_replay_in_vain}, {"startup process", promote}),
    WAIT(FOR_A_RECEIVER("lsn-flush"), "A commit must end a wait for a flush.", commit_first, 2,
         {"waiter", await_flush}, {"committer", commit_second}),
    WAIT("lsn-writer", "The WAL writer must end a wait for a flush.", leave_second_unflushed, 2,
         {"waiter", await_flush}, {"WAL writer", flush_as_wal_writer}),
    WAIT("lsn-interrupt", "One of two waiters for a flush is terminated.", commit_first, 1,
         {"waiter A", await_flush_or_die}, {"waiter B", await_flush}, {"committer", terminate_and_commit}),
    WAIT("lsn-receive", "The WAL receiver must end a wait for a write.", become_standby, 2,
         {"waiter", await_write}, {"WAL receiver", receive_second}),
    WAIT("lsn-receive-flush", "The WAL receiver must end a wait for a flush.", become_standby, 2,
         {"waiter", await_standby_flush}, {"WAL receiver", receive_and_flush}),
    WAIT("lsn-restart", "The written position reaches a waiter's, goes back, and reaches it again.",
         become_standby, 2, {"waiter", await_write}, {"WAL receiver", receive_twice}),
    WAIT("lsn-archive", "With no receiver, replay must end the waits for a write and a flush.",
         become_standby, 1, {"waiter A", await_write}, {"waiter B", await_standby_flush},
         {"startup process", replay_second}),
    WAIT("lsn-receive-promotion", "A promotion must end the waits for a write and a flush.", become_standby,
         1, {"waiter A", await_write_in_vain}, {"waiter B", await_standby_flush_in_vain},
         {"startup process", promote}),
    {0},
};

#else

void name_lsn_variables(void) {}

EXPORT const WalbufScenario lsn_scenarios[] = {{0}};

#endif
