/*
 * The other end of a sender's socket: a standby that compares every message with the log, and can reply.
 */
#include "wal.h"

#include <sys/stat.h>

#include "libpq/libpq.h"
#include "libpq/pqformat.h"

/* A message's type, its start, the end of the WAL and the time. */
#define MESSAGE_HEADER 25

Standby standby;

/* The tree's own receiver makes files of the message, in a data folder of its own. */
REPLACEABLE XLogRecPtr walbuf_standby_receives(const char *message, size_t length, XLogRecPtr from) {
    XLogRecPtr end;

    mkdir("standby", 0);
    working_folder = "standby";
    make_wal_folders();
    end = process_message(message, length, from);
    for (XLogRecPtr at = from, next; at < end; at = next) {
        next = Min(end, TYPEALIGN(WALBUF_SEGMENT, at + 1));
        walbuf_expect("XLogWalRcvProcessMsg", at, read_from_segment(at, next), next - at);
    }
    working_folder = ".";
    return end;
}

/* A timeline that has ended may have WAL beyond its end, which is no part of the log. */
static XLogRecPtr within_log(XLogRecPtr position) {
    return standby.end_of_timeline != 0 ? Min(position, standby.end_of_timeline) : position;
}

/* A sender may have sent that before it knew of the end. `sent_end` is where the bytes for `upto` would be.
 */
static void expect_abandoned_wal(XLogRecPtr from, XLogRecPtr upto, const char *sent_end) {
    if (upto > TYPEALIGN(WALBUF_SEGMENT, standby.end_of_timeline) ||
        memcmp(read_from_segment(from, upto), sent_end - (upto - from), upto - from) != 0)
        walbuf_violate("exact-read", "sends 0/%X..0/%X as timeline 1, which has other bytes or none there",
                       (uint32)from, (uint32)upto);
}

/* Returns the end of the message's WAL. */
static XLogRecPtr receive_wal(const char *message, size_t length) {
    const char *bytes = message + MESSAGE_HEADER;
    uint64 start;
    XLogRecPtr end;

    memcpy(&start, message + 1, sizeof(start));
    start = pg_ntoh64(start);
    if (start != standby.has)
        walbuf_fail("sends WAL from 0/%X to a standby that needs 0/%X", (uint32)start, (uint32)standby.has);
    end = start + length - MESSAGE_HEADER;
    walbuf_expect("XLogSendPhysical", start, bytes, within_log(end) - Min(start, within_log(end)));
    if (within_log(end) < end)
        expect_abandoned_wal(Max(start, within_log(end)), end, bytes + (end - start));
    return end;
}

static void receive(char type, const char *message, size_t length) {
    XLogRecPtr end;

    /* These say that the stream begins, and that the command has ended. */
    if (type == 'W' || type == 'C')
        return;
    if (type == 'c' && standby.at_end_of_timeline != NULL)
        standby.at_end_of_timeline();
    if (type != 'd')
        unsupported("a message of type '%c' for the standby", type);
    socket_has_input = standby.replies;
    if (message[0] == 'k')
        return;
    end = message[0] == 'w' ? receive_wal(message, length)
                            : walbuf_standby_receives(message, length, standby.has);
    note_page(standby.has);
    standby.has = end;
    host->calls.expect_durable(HERE, within_log(standby.has), "a standby is sent it");
    if (standby.has % WALBUF_PAGE != 0)
        walbuf_reach("part of a page");
    if (standby.has >= standby.wants) {
        walbuf_reach("read it all");
        walbuf_end_backend();
    }
    note_page(standby.has);
}

static int receive_at_once(char type, const char *message, size_t length) {
    receive(type, message, length);
    return 0;
}

static int flush(void) {
    return 0;
}

static bool nothing_is_pending(void) {
    return false;
}

static const PQcommMethods methods = {
    .putmessage = receive_at_once,
    .putmessage_noblock = receive,
    .flush = flush,
    .flush_if_writable = flush,
    .is_send_pending = nothing_is_pending,
};
const PQcommMethods *PqCommMethods = &methods;

int pq_getbyte_if_available(unsigned char *type) {
    if (!socket_has_input)
        return 0;
    *type = 'd';
    return 1;
}

/* The only reply says that all which the standby has is written, flushed and applied. */
int pq_getmessage(StringInfo message, int longest) {
    socket_has_input = false;
    pq_sendbyte(message, 'r');
    for (int position = 0; position < 3; position++)
        pq_sendint64(message, standby.has);
    /* The time, and whether it wants an answer. */
    pq_sendint64(message, 0);
    pq_sendbyte(message, false);
    return 0;
}
