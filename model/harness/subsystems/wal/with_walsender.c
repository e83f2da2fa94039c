/*
 * The tree's walsender.c, and what needs its static functions and variables.
 */
#include "replication/walsender.c"

#include "wal.h"

#define NAME_OF_SENDER(field, role)                                                                          \
    walbuf_name(&sender->field, sizeof(sender->field), role, "walsnds[%d]." #field, number)

void name_sender_variables(void) {
    for (int number = 0; number < max_wal_senders; number++) {
        WalSnd *sender = &WalSndCtl->walsnds[number];

        NAME_OF_SENDER(pid, WALBUF_NUMBER);
        NAME_OF_SENDER(state, WALBUF_NUMBER);
        NAME_OF_SENDER(sync_standby_priority, WALBUF_NUMBER);
        NAME_OF_SENDER(write, WALBUF_POSITION);
        NAME_OF_SENDER(flush, WALBUF_POSITION);
        NAME_OF_SENDER(apply, WALBUF_POSITION);
    }
    walbuf_name(&WalSndCtl->wal_flush_cv, sizeof(ConditionVariable), WALBUF_NUMBER, "wal_flush_cv", 0);
    walbuf_name(&WalSndCtl->wal_replay_cv, sizeof(ConditionVariable), WALBUF_NUMBER, "wal_replay_cv", 0);
    walbuf_name(&WalSndCtl->wal_confirm_rcv_cv, sizeof(ConditionVariable), WALBUF_NUMBER,
                "wal_confirm_rcv_cv", 0);
}

/* What InitWalSender and the start of a command do. */
static void start_sender(XLogReaderRoutine *routine) {
    connect_to_client();
    am_walsender = true;
    am_cascading_walsender = RecoveryInProgress();
    lag_tracker = palloc0(sizeof(*lag_tracker));
    initStringInfo(&output_message);
    initStringInfo(&reply_message);
    initStringInfo(&tmpbuf);
    InitWalSenderSlot();
    sendTimeLine = 1;
    wal_sender_timeout = 0;
    routine->segment_open = WalSndSegmentOpen;
    routine->segment_close = wal_segment_close;
}

/* Runs the send loop until the standby has everything below `upto`. */
void send_physical(XLogRecPtr from, XLogRecPtr upto) {
    XLogReaderRoutine routine = {0};
    WALReadError error;
    char earlier;

    start_sender(&routine);
    xlogreader = XLogReaderAllocate(wal_segment_size, NULL, &routine, NULL);
    /* A sender learns its timeline by opening a file, and cannot use the buffers until then. */
    if (!WALRead(xlogreader, &earlier, from, 1, sendTimeLine, &error))
        WALReadRaiseError(&error);
    if (standby.before_first_message != NULL)
        standby.before_first_message();
    note_page(from);
    sentPtr = from;
    standby.has = from;
    standby.wants = upto;
    WalSndLoop(XLogSendPhysical);
    walbuf_fail("leaves the send loop before the standby has its WAL");
}

/* The command START_REPLICATION. It can be given again while the last has not returned. */
void start_replication(TimeLineID timeline, XLogRecPtr from) {
    if (MyWalSnd == NULL)
        start_sender(&(XLogReaderRoutine){0});
    standby.has = from;
    StartReplication(&(StartReplicationCmd){.timeline = timeline, .startpoint = from});
    walbuf_fail("ends START_REPLICATION before the standby has its WAL");
}

void *start_logical_sender(XLogReaderRoutine *routine) {
    /* A logical sender always has a slot. Unless the scenario has given it one, nobody else looks at that. */
    static ReplicationSlot plain_slot;

    if (MyReplicationSlot == NULL)
        MyReplicationSlot = &plain_slot;
    replication_active = true;
    /* A sender that has a database is a logical one. */
    MyDatabaseId = 1;
    start_sender(routine);
    routine->page_read = logical_read_xlog_page;
    return NULL;
}

void start_streaming_sender(void) {
    start_sender(&(XLogReaderRoutine){0});
    SyncRepInitConfig();
    WalSndSetState(WALSNDSTATE_STREAMING);
}

void take_reply(XLogRecPtr position) {
    standby.has = position;
    socket_has_input = true;
    ProcessRepliesIfAny();
}

void handle_shutdown_signals(void) {
    walbuf_handle_signal(SIGUSR1, procsignal_sigusr1_handler);
    walbuf_handle_signal(SIGUSR2, WalSndLastCycleHandler);
}

bool has_a_sender(void) {
    WalSnd *first = &WalSndCtl->walsnds[0];
    pid_t pid;

    SpinLockAcquire(&first->mutex);
    pid = first->pid;
    SpinLockRelease(&first->mutex);
    return pid != 0;
}
