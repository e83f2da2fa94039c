/*
 * The start of this subsystem, and the states in which its scenarios find the log.
 */
#include "waits.h"

#include "access/xlog.h"
#include "replication/syncrep.h"

/* Any one standby is the synchronous one. This has no effect until a scenario calls require_a_standby. */
static void choose_synchronous_standby(void) {
    SyncRepConfig = palloc0(sizeof(*SyncRepConfig) + sizeof("*"));
    SyncRepConfig->num_sync = 1;
    SyncRepConfig->syncrep_method = SYNC_REP_PRIORITY;
    SyncRepConfig->nmembers = 1;
    memcpy(SyncRepConfig->member_names, "*", 2);
    SyncRepStandbyNames = "*";
}

EXPORT void choose_wait_settings(void) {
    EnableHotStandby = true;
    choose_slot_settings();
}

EXPORT void start_waits(void) {
    choose_synchronous_standby();
    start_locks();
    start_slots();
    name_sender_variables();
    name_receiver_variables();
    name_recovery_variables();
    name_lsn_variables();
}

static XLogRecPtr insert_second(void) {
    return walbuf_insert(WALBUF_ROOM - 8);
}

void commit_first(void) {
    walbuf_flush(walbuf_insert(WALBUF_FIRST_ROOM + 8));
}

void commit_second(void) {
    walbuf_flush(insert_second());
}

void commit_both(void) {
    commit_first();
    commit_second();
}

void leave_second_unflushed(void) {
    commit_first();
    XLogSetAsyncXactLSN(insert_second());
}

void flush_as_wal_writer(void) {
    XLogBackgroundFlush();
}

/* Both records are in the files, but only the first counts as received and replayed. */
void become_standby(void) {
    commit_both();
    set_recovery(true);
    replay(LOG_START, FIRST_END);
}

void receive_second(void) {
    receive_again(FIRST_END, SECOND_END);
}

void receive_and_flush(void) {
    receive_second();
    flush_what_is_received();
}

void replay_second(void) {
    replay(FIRST_END, SECOND_END);
}
