/*
 * A checkpoint removes the segments before its redo position, but none that a slot or the summarizer needs.
 */
#include "../waits/waits.h"

#include "access/xlog.h"
#include "postmaster/walsummarizer.h"
#include "replication/slot.h"

#define SECOND_SEGMENT WALBUF_PAGE_AT(4)

static void hold_for_slot(XLogRecPtr position) {
    host->calls.hold_wal(HERE, "the slot", position);
}

static void checkpoint_and_tell(void) {
    make_checkpoint();
    walbuf_reach(XLogGetLastRemovedSegno() >= 1 ? "removed" : "kept");
}

/* The redo position is in segment 1, and the next will be in segment 3. */
static void create_slot_with_no_wal(void) {
    make_checkpoint();
    walbuf_switch();
    create_physical_slot(InvalidXLogRecPtr);
}

static void reserve_wal(void) {
    use_physical_slot();
    ReplicationSlotReserveWal();
    hold_for_slot(MyReplicationSlot->data.restart_lsn);
}

static void create_lagging_slot(void) {
    write_segment();
    create_physical_slot(LOG_START);
    hold_for_slot(LOG_START);
}

static void confirm_first_segment(void) {
    use_physical_slot();
    start_streaming_sender();
    hold_for_slot(SECOND_SEGMENT);
    take_reply(SECOND_SEGMENT);
}

static void checkpoint_and_lose_power(void) {
    checkpoint_and_tell();
    host->calls.crash(HERE, true);
}

/* The slot is in segment 1, the summarizer in segment 2, and the end of the log in segment 3. */
static void leave_two_holders_behind(void) {
    create_lagging_slot();
    walbuf_flush(walbuf_insert(SEGMENT_ROOM));
    set_summarized(SECOND_SEGMENT);
}

static void checkpoint_for_each_holder(void) {
    summarize_wal = true;
    checkpoint_and_tell();

    use_physical_slot();
    start_streaming_sender();
    take_reply(GetFlushRecPtr(NULL));
    host->calls.hold_wal(HERE, "the summarizer", SECOND_SEGMENT);
    checkpoint_and_tell();

    summarize_wal = false;
    wal_keep_size_mb = LAST_READY_SEGMENT;
    host->calls.hold_wal(HERE, "wal_keep_size", SECOND_SEGMENT);
    checkpoint_and_tell();
}

/* A slot that holds too much is made invalid, and must not come back after a crash. */
static void checkpoint_past_the_limit(void) {
    max_slot_wal_keep_size_mb = 1;
    hold_for_slot(PG_UINT64_MAX);
    checkpoint_and_tell();
}

EXPORT const WalbufScenario hold_scenarios[] = {
    {
        .name = "checkpoint-vs-new-slot",
        .about = "A slot reserves WAL while a checkpoint moves the redo position and removes segments.",
        .setup = create_slot_with_no_wal,
        .backends = {{"slot's backend", reserve_wal}, {"checkpointer", checkpoint_and_tell}},
        .outcomes = {"removed", "kept"},
        .buffers = 8,
        .preemptions = 2,
    },
    {
        .name = "checkpoint-vs-reply",
        .about = "A standby's reply moves its slot during a checkpoint, after which power fails.",
        .setup = create_lagging_slot,
        .backends = {{"physical sender", confirm_first_segment}, {"checkpointer", checkpoint_and_lose_power}},
        .outcomes = {"removed", "kept"},
        .buffers = 8,
        .preemptions = 1,
    },
    {
        .name = "three-holders",
        .about = "Checkpoints keep the WAL of a slot, then that of the summarizer, and then wal_keep_size.",
        .setup = leave_two_holders_behind,
        .backends = {{"checkpointer", checkpoint_for_each_holder}},
        .outcomes = {"kept", "removed"},
    },
    {
        .name = "slot-past-its-limit",
        .about =
            "Power fails while a checkpoint gives up a slot that holds more than max_slot_wal_keep_size.",
        .setup = create_lagging_slot,
        .backends = {{"checkpointer", checkpoint_past_the_limit}},
        .outcomes = {"removed"},
        .buffers = 8,
        .power_fails = true,
    },
    {0},
};
