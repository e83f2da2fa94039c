/*
 * Commits that wait for a synchronous standby.
 */
#include "waits.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "replication/syncrep.h"
#include "utils/guc_hooks.h"

void require_a_standby(void) {
    commit_both();
    SyncRepUpdateSyncStandbysDefined();
}

static void await_level(XLogRecPtr end, SyncCommitLevel level) {
    synchronous_commit = level;
    assign_synchronous_commit(level, NULL);
    walbuf_forbid_time_outs();
    HOLD_INTERRUPTS();
    SyncRepWaitForLSN(end, true);
    RESUME_INTERRUPTS();
}

void await_first(void) {
    await_level(FIRST_END, SYNCHRONOUS_COMMIT_REMOTE_FLUSH);
}

void await_second(void) {
    await_level(SECOND_END, SYNCHRONOUS_COMMIT_REMOTE_FLUSH);
}

static void await_write(void) {
    await_level(FIRST_END, SYNCHRONOUS_COMMIT_REMOTE_WRITE);
}

static void await_apply(void) {
    await_level(SECOND_END, SYNCHRONOUS_COMMIT_REMOTE_APPLY);
}

void confirm_one_by_one(void) {
    start_streaming_sender();
    take_reply(FIRST_END);
    take_reply(SECOND_END);
}

static void require_no_standby(void) {
    SyncRepStandbyNames = "";
    SyncRepUpdateSyncStandbysDefined();
}

EXPORT const WalbufScenario commit_scenarios[] = {
    {
        .name = "sync-commit",
        .about = "A standby's replies must release a commit that waits for its flush.",
        .setup = require_a_standby,
        .backends = {{"committer", await_second}, {"physical sender", confirm_one_by_one}},
        .outcomes = {"slept"},
        .preemptions = 2,
    },
    {
        .name = "two-sync-commits",
        .about = "A standby's replies must release two commits of one queue in turn.",
        .setup = require_a_standby,
        .backends = {{"committer A", await_second},
                     {"committer B", await_first},
                     {"physical sender", confirm_one_by_one}},
        .outcomes = {"slept"},
        .preemptions = 1,
    },
    {
        .name = "sync-commit-levels",
        .about = "A standby's replies must release the commits that wait for its write and its replay.",
        .setup = require_a_standby,
        .backends = {{"committer A", await_write},
                     {"committer B", await_apply},
                     {"physical sender", confirm_one_by_one}},
        .outcomes = {"slept"},
        .preemptions = 1,
    },
    {
        .name = "sync-standby-removed",
        .about = "A commit must stop waiting once no standby is required.",
        .setup = require_a_standby,
        .backends = {{"committer", await_second}, {"checkpointer", require_no_standby}},
        .outcomes = {"slept"},
        .preemptions = 2,
    },
    {0},
};
