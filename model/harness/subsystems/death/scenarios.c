/*
 * Some backends may exit. None may do so in a critical section, and the others must still come to their end.
 */
#include "../waits/waits.h"

#include <signal.h>

#include "miscadmin.h"
#include "tcop/tcopprot.h"

/*
 * The linker sends each call of proc_exit here. An exit releases every lock, so others would get at what a
 * critical section has left half done.
 */
extern void __real_proc_exit(int code);

void __wrap_proc_exit(int code) {
    if (CritSectionCount > 0)
        walbuf_violate("clean-exit", "exits in a critical section");
    __real_proc_exit(code);
}

static void insert_a_page(void) {
    walbuf_insert(WALBUF_ROOM);
    walbuf_reach("inserted");
}

static void commit_a_page(void) {
    walbuf_flush(walbuf_insert(WALBUF_ROOM));
}

#define AS_AN_ORPHAN(action)                                                                                 \
    static void action##_as_orphan(void) {                                                                   \
        walbuf_watch_postmaster();                                                                           \
        action();                                                                                            \
    }

#define UNTIL_TERMINATED(action)                                                                             \
    static void action##_until_terminated(void) {                                                            \
        walbuf_handle_signal(SIGTERM, die);                                                                  \
        action();                                                                                            \
        CHECK_FOR_INTERRUPTS();                                                                              \
    }

AS_AN_ORPHAN(insert_a_page)
AS_AN_ORPHAN(send_for_ever)
AS_AN_ORPHAN(await_first)
UNTIL_TERMINATED(commit_a_page)
UNTIL_TERMINATED(send_for_ever)
UNTIL_TERMINATED(await_first)

static void terminate_the_first(void) {
    walbuf_signal(1, SIGTERM);
}

static void await_first_until_cancelled(void) {
    walbuf_handle_signal(SIGINT, StatementCancelHandler);
    await_first();
}

static void cancel_the_first(void) {
    walbuf_signal(1, SIGINT);
}

static void terminate_and_confirm(void) {
    terminate_the_first();
    confirm_one_by_one();
}

EXPORT const WalbufScenario death_scenarios[] = {
    {
        .name = "postmaster-death",
        .about = "The postmaster dies while two inserters need new pages.",
        .setup = commit_first,
        .backends = {{"inserter A", insert_a_page_as_orphan},
                     {"inserter B", insert_a_page_as_orphan},
                     {"postmaster", walbuf_die_as_postmaster}},
        .outcomes = {"inserted"},
        .preemptions = 1,
    },
    {
        .name = "orphaned-waiters",
        .about = "The postmaster dies while a sender waits for WAL, and a commit for a standby.",
        .setup = require_a_standby,
        .backends = {{"physical sender", send_for_ever_as_orphan},
                     {"committer", await_first_as_orphan},
                     {"postmaster", walbuf_die_as_postmaster}},
        .outcomes = {"slept", "exited"},
        .preemptions = 1,
    },
    {
        .name = "terminated-commit",
        .about = "One of two backends that commit is terminated.",
        .setup = commit_first,
        .backends = {{"committer A", commit_a_page_until_terminated},
                     {"committer B", commit_a_page},
                     {"administrator", terminate_the_first}},
        .outcomes = {"exited"},
        .preemptions = 1,
    },
    {
        .name = "terminated-sender",
        .about = "A sender is terminated while it waits for WAL.",
        .setup = commit_first,
        .backends = {{"physical sender", send_for_ever_until_terminated},
                     {"administrator", terminate_the_first}},
        .outcomes = {"slept", "exited"},
        .preemptions = 2,
    },
    {
        .name = "terminated-sync-commit",
        .about = "One of two commits that wait for a standby is terminated, as the standby replies.",
        .setup = require_a_standby,
        .backends = {{"committer A", await_first_until_terminated},
                     {"committer B", await_second},
                     {"physical sender", terminate_and_confirm}},
        .outcomes = {"slept", "exited"},
        .preemptions = 1,
    },
    {
        .name = "cancelled-sync-commit",
        .about = "A commit is cancelled while it waits for a standby that never replies.",
        .setup = require_a_standby,
        .backends = {{"committer", await_first_until_cancelled}, {"client", cancel_the_first}},
        .outcomes = {"slept"},
        .preemptions = 2,
    },
    {0},
};
