/*
 * The tree's walsender.c, with a standby that takes every message and compares it with the log.
 */
#include "replication/walsender.c"

#include "wal.h"

/* A message's type, its start, the end of the WAL and the time. */
#define MESSAGE_HEADER 25

/* Where the next message must start, and where the standby has had enough. */
static XLogRecPtr standby_has;
static XLogRecPtr standby_wants;

REPLACEABLE XLogRecPtr walbuf_standby_receives(const char *message, size_t length, XLogRecPtr from) {
    unsupported("a replication message of type '%c', with no walbuf_standby_receives in a --harness file",
                message[0]);
}

/* Returns the end of the message's WAL. */
static XLogRecPtr receive_wal(const char *message, size_t length) {
    uint64 start;

    memcpy(&start, message + 1, sizeof(start));
    start = pg_ntoh64(start);
    if (start != standby_has)
        walbuf_fail("sends WAL from 0/%X to a standby that needs 0/%X", (uint32)start, (uint32)standby_has);
    walbuf_expect("XLogSendPhysical", start, message + MESSAGE_HEADER, length - MESSAGE_HEADER);
    return start + length - MESSAGE_HEADER;
}

static void standby_receives(char type, const char *message, size_t length) {
    XLogRecPtr end;

    if (type != 'd')
        unsupported("a message of type '%c' for the standby", type);
    if (message[0] == 'k')
        return;
    end = message[0] == 'w' ? receive_wal(message, length)
                            : walbuf_standby_receives(message, length, standby_has);
    note_page(standby_has);
    standby_has = end;
    host->calls.expect_durable(HERE, standby_has, "a standby is sent it");
    if (standby_has % WALBUF_PAGE != 0)
        walbuf_reach("part of a page");
    if (standby_has >= standby_wants) {
        walbuf_reach("read it all");
        walbuf_end_backend();
    }
    note_page(standby_has);
}

static int flush_to_standby(void) {
    return 0;
}

static bool nothing_is_pending(void) {
    return false;
}

static const PQcommMethods standby = {
    .putmessage_noblock = standby_receives,
    .flush_if_writable = flush_to_standby,
    .is_send_pending = nothing_is_pending,
};
const PQcommMethods *PqCommMethods = &standby;

static void start_sender(XLogReaderRoutine *routine) {
    connect_to_client();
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
    initStringInfo(&output_message);
    initStringInfo(&tmpbuf);
    xlogreader = XLogReaderAllocate(wal_segment_size, NULL, &routine, NULL);
    /* A sender learns its timeline by opening a file, and cannot use the buffers until then. */
    if (!WALRead(xlogreader, &earlier, from, 1, sendTimeLine, &error))
        WALReadRaiseError(&error);
    note_page(from);
    sentPtr = from;
    standby_has = from;
    standby_wants = upto;
    WalSndLoop(XLogSendPhysical);
    walbuf_fail("leaves the send loop before the standby has its WAL");
}

void *start_logical_sender(XLogReaderRoutine *routine) {
    /* A sender that has a database is a logical one. */
    MyDatabaseId = 1;
    start_sender(routine);
    routine->page_read = logical_read_xlog_page;
    return NULL;
}
