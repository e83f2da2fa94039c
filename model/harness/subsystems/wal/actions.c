/*
 * What backends do. Each action calls the tree, and has the host compare the result with the specification.
 */
#include "wal.h"

#include <unistd.h>

#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "access/xloginsert.h"
#include "access/xlogutils.h"
#include "catalog/pg_control.h"
#include "storage/procnumber.h"

#define MIN_RECORD ((int)(SizeOfXLogRecord + SizeOfXLogRecordDataHeaderShort))
#define MAX_RECORD 280
#define MAX_READ (4 * WALBUF_SEGMENT)

XLogRecPtr walbuf_insert(int length) {
    static int inserted;
    char data[MAX_RECORD];
    /* A record with no data would lack the data's header too. One byte more takes no more room. */
    int data_length = Max(length - MIN_RECORD, 1);
    int variety = MyProcNumber + BACKENDS * inserted++;

    if (length < MIN_RECORD || length > MAX_RECORD)
        unsupported("walbuf_insert(%d), as a record has %d to %d bytes", length, MIN_RECORD, MAX_RECORD);
    /* No byte of the data is zero, and records differ. */
    for (int at = 0; at < data_length; at++)
        data[at] = 1 + (variety * 17 + at) % 127;
    InitXLogInsert();
    XLogBeginInsert();
    XLogRegisterData(data, data_length);
    return XLogInsert(RM_XLOG_ID, XLOG_NOOP);
}

void walbuf_switch(void) {
    InitXLogInsert();
    RequestXLogSwitch(false);
}

/* Runs after the scenario's backends, so that the host can compare the files with the whole log. */
EXPORT void flush_whole_log(void) {
    XLogRecPtr next = GetXLogInsertRecPtr();
    uint64 header = next % WALBUF_SEGMENT < WALBUF_PAGE ? SizeOfXLogLongPHD : SizeOfXLogShortPHD;

    set_recovery(false);
    /* At a page's edge the next record starts after a header that does not exist yet. */
    walbuf_flush(next % WALBUF_PAGE == header ? next - header : next);
}

void make_checkpoint(void) {
    InitXLogInsert();
    CreateCheckPoint(CHECKPOINT_FORCE);
}

void walbuf_flush(XLogRecPtr upto) {
    XLogFlush(upto);
    host->calls.expect_durable(HERE, upto, "XLogFlush returns");
}

void walbuf_expect(const char *who, XLogRecPtr position, const void *bytes, size_t length) {
    char held[MAX_READ];

    if (length > MAX_READ)
        walbuf_fail("gets %zu bytes from %s, which is more than the log has", length, who);
    use_private(bytes, length, HOST_USE_COMPARE);
    host->calls.expect(HERE, who, position, memcpy(held, bytes, length), length);
}

XLogRecPtr walbuf_read_buffers(XLogRecPtr from, XLogRecPtr upto) {
    char *bytes;
    Size length;

    if (upto <= from) {
        walbuf_reach("nothing to read");
        return from;
    }
    bytes = palloc(upto - from);
    length = WALReadFromBuffers(bytes, from, upto - from, 1);
    if (length > upto - from)
        walbuf_fail("gets more bytes from WALReadFromBuffers than it asked for");
    walbuf_expect("WALReadFromBuffers", from, bytes, length);
    if (length == upto - from)
        walbuf_reach("hit");
    else if (length > 0)
        walbuf_reach("short read");
    else
        walbuf_reach("miss");
    return from + length;
}

char *read_from_segment(XLogRecPtr from, XLogRecPtr upto) {
    int file = XLogFileOpen(from / WALBUF_SEGMENT, 1);
    char *bytes = palloc(upto - from);

    pread(file, bytes, upto - from, from % WALBUF_SEGMENT);
    close(file);
    return bytes;
}

void walbuf_read_files(XLogRecPtr from, XLogRecPtr upto) {
    XLogReaderRoutine routine = {.segment_open = wal_segment_open, .segment_close = wal_segment_close};
    XLogReaderState *reader;
    WALReadError error;
    char *bytes;

    if (upto <= from)
        return;
    reader = XLogReaderAllocate(WALBUF_SEGMENT, NULL, &routine, NULL);
    bytes = palloc(upto - from);
    if (!WALRead(reader, bytes, from, upto - from, 1, &error))
        WALReadRaiseError(&error);
    walbuf_expect("WALRead", from, bytes, upto - from);
    XLogReaderFree(reader);
}
