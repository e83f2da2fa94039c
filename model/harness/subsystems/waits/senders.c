/*
 * A sender that has caught up sleeps, and each of its wakers must end that sleep.
 */
#include "waits.h"

#include <signal.h>

#include "replication/slot.h"
#include "replication/walsender.h"
#include "storage/ipc.h"

void send_for_ever(void) {
    walbuf_forbid_time_outs();
    send_physical(LOG_START, PG_UINT64_MAX);
}

static void send_both(void) {
    walbuf_forbid_time_outs();
    send_physical(LOG_START, SECOND_END);
}

static void decode_both(void) {
    walbuf_forbid_time_outs();
    decode_as_logical_sender(LOG_START, SECOND_END);
}

/* A flush that ends with its segment asks for the wake-up in another place. */
static void commit_into_the_last_page(void) {
    commit_both();
    walbuf_flush(walbuf_insert(WALBUF_ROOM + 8));
}

static void send_the_last_page(void) {
    walbuf_forbid_time_outs();
    send_physical(WALBUF_PAGE_AT(3), WALBUF_PAGE_AT(4));
}

static void await_second_from_the_receiver(void) {
    start_streaming();
    walbuf_forbid_time_outs();
    await_the_receiver(FIRST_END, SECOND_END);
    walbuf_reach("read it all");
}

static void decode_both_locally(void) {
    decode_locally(LOG_START, SECOND_END);
}

/* Shutdown. The checkpointer first has senders stop writing, and the postmaster later has them finish. */
static void expect_all_sent(int code, Datum unused) {
    if (standby.has < SECOND_END)
        walbuf_violate("clean-exit", "exits at shutdown, before its standby has all the WAL");
}

static void send_until_shutdown(void) {
    standby.replies = true;
    on_shmem_exit(expect_all_sent, 0);
    handle_shutdown_signals();
    send_for_ever();
}

static void commit_and_shut_down(void) {
    commit_second();
    walbuf_signal(1, SIGUSR2);
}

static void decode_until_shutdown(void) {
    join_signals();
    handle_shutdown_signals();
    decode_both();
}

static void stop_senders(void) {
    while (!has_a_sender())
        walbuf_spin();
    WalSndInitStopping();
}

/* A slot that can fail over is sent nothing that the standbys of synchronized_standby_slots lack. */
static void commit_with_two_slots(void) {
    create_physical_slot(LOG_START);
    create_failover_slot();
    commit_both();
}

static void decode_after_the_standby(void) {
    use_failover_slot();
    decode_both();
}

static void await_confirmation(void) {
    use_failover_slot();
    walbuf_forbid_time_outs();
    WaitForStandbyConfirmation(SECOND_END);
    walbuf_reach("read it all");
}

static void confirm_both(void) {
    use_physical_slot();
    start_streaming_sender();
    take_reply(SECOND_END);
}

/* The first reply wakes the waiter for nothing. */
static void confirm_in_turn(void) {
    use_physical_slot();
    confirm_one_by_one();
}

#define WAKEUP(title, sentence, first, ...)                                                                  \
    {                                                                                                        \
        .name = title, .about = sentence, .setup = first, .backends = {__VA_ARGS__},                         \
        .outcomes = {"slept", "read it all"}, .preemptions = 2,                                              \
    }

EXPORT const WalbufScenario sender_scenarios[] = {
    WAKEUP("physical-wakeup", "A commit must wake the physical sender.", commit_first,
           {"physical sender", send_both}, {"committer", commit_second}),
    WAKEUP("logical-wakeup", "A commit must wake the logical sender.", commit_first,
           {"logical sender", decode_both}, {"committer", commit_second}),
    WAKEUP("physical-writer-wakeup", "The WAL writer must wake the physical sender.", leave_second_unflushed,
           {"physical sender", send_both}, {"WAL writer", flush_as_wal_writer}),
    WAKEUP("logical-writer-wakeup", "The WAL writer must wake the logical sender.", leave_second_unflushed,
           {"logical sender", decode_both}, {"WAL writer", flush_as_wal_writer}),
    WAKEUP("segment-end-wakeup", "A commit that fills its segment must wake the physical sender.",
           commit_into_the_last_page, {"physical sender", send_the_last_page}, {"committer", commit_second}),
    {
        .name = "two-senders-wakeup",
        .about = "A commit must wake both senders of one wait list.",
        .setup = commit_first,
        .backends = {{"sender A", send_both}, {"sender B", send_both}, {"committer", commit_second}},
        .outcomes = {"slept", "read it all"},
        .preemptions = 1,
    },
    WAKEUP("cascading-physical-wakeup", "On a standby, the WAL receiver must wake the physical sender.",
           become_standby, {"physical sender", send_both}, {"WAL receiver", receive_and_flush}),
    WAKEUP("cascading-logical-wakeup", "On a standby, replay must wake the logical sender.", become_standby,
           {"logical sender", decode_both}, {"startup process", replay_second}),
    {
        .name = "local-reader-on-standby",
        .about = "On a standby, the local reader waits for replay.",
        .setup = become_standby,
        .backends = {{"local reader", decode_both_locally}, {"startup process", replay_second}},
        .outcomes = {"read it all"},
        .preemptions = 2,
    },
    WAKEUP("startup-wakeup", "On a standby, the WAL receiver must wake the startup process.", become_standby,
           {"startup process", await_second_from_the_receiver}, {"WAL receiver", receive_and_flush}),
    WAKEUP("promotion-wakeup", "A promotion must wake the logical sender.", become_standby,
           {"logical sender", decode_both}, {"startup process", promote}),
    {
        .name = "physical-shutdown",
        .about = "The physical sender is told to finish, and must first send the last record.",
        .setup = commit_first,
        .backends = {{"physical sender", send_until_shutdown}, {"checkpointer", commit_and_shut_down}},
        .outcomes = {"slept", "exited"},
        .preemptions = 2,
    },
    WAKEUP("logical-shutdown", "The logical sender is told to stop, and must flush what it waits for.",
           leave_second_unflushed, {"logical sender", decode_until_shutdown}, {"checkpointer", stop_senders}),
    WAKEUP("standby-slots-wakeup", "A standby's reply must wake the logical sender of a failover slot.",
           commit_with_two_slots, {"logical sender", decode_after_the_standby},
           {"physical sender", confirm_both}),
    WAKEUP("standby-slots-function", "A standby's reply must wake a backend that decodes a failover slot.",
           commit_with_two_slots, {"decoder", await_confirmation}, {"physical sender", confirm_in_turn}),
    {0},
};
