/*
 * What backends do. Each action calls the tree, and has the host compare the result with the specification.
 */
#include "host.h"

#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "access/xlogutils.h"
#include "catalog/pg_control.h"

#define MIN_RECORD ((int)(SizeOfXLogRecord + SizeOfXLogRecordDataHeaderShort))
#define MAX_RECORD 280
#define MAX_READ (4 * WALBUF_SEGMENT)

static XLogRecPtr insert(int length, uint8 info) {
    char *bytes = palloc0(length);
    XLogRecord *header = (XLogRecord *)bytes;
    XLogRecData data = {.data = bytes, .len = length};
    size_t number = host->begin_record(HERE, bytes, length, info == XLOG_SWITCH);
    XLogRecPtr end;

    *header =
        (XLogRecord){.xl_tot_len = length, .xl_xid = 1000 + number, .xl_rmid = RM_XLOG_ID, .xl_info = info};
    if (length >= MIN_RECORD) {
        bytes[SizeOfXLogRecord] = (char)XLR_BLOCK_ID_DATA_SHORT;
        bytes[SizeOfXLogRecord + 1] = length - MIN_RECORD;
    }
    /* No byte of the data is zero, and records differ. */
    for (int at = MIN_RECORD; at < length; at++)
        bytes[at] = 1 + (number * 17 + at) % 127;
    INIT_CRC32C(header->xl_crc);
    COMP_CRC32C(header->xl_crc, bytes + SizeOfXLogRecord, length - SizeOfXLogRecord);

    end = XLogInsertRecord(&data, InvalidXLogRecPtr, 0, 0, false);
    host->end_record(HERE, number, ProcLastRecPtr, end);
    return end;
}

XLogRecPtr walbuf_insert(int length) {
    if (length < MIN_RECORD || length > MAX_RECORD)
        stop(HOST_UNSUPPORTED, "walbuf_insert(%d), as a record has %d to %d bytes", length, MIN_RECORD,
             MAX_RECORD);
    return insert(length, XLOG_NOOP);
}

void walbuf_switch(void) {
    insert(SizeOfXLogRecord, XLOG_SWITCH);
}

void walbuf_flush(XLogRecPtr upto) {
    XLogFlush(upto);
    host->expect_durable(HERE, upto, "XLogFlush returns");
}

void walbuf_expect(const char *who, XLogRecPtr position, const void *bytes, size_t length) {
    char held[MAX_READ];

    if (length > MAX_READ)
        stop(HOST_ERROR, "gets %zu bytes from %s, which is more than the log has", length, who);
    host->expect(HERE, who, position, memcpy(held, bytes, length), length);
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
        stop(HOST_ERROR, "gets more bytes from WALReadFromBuffers than it asked for");
    walbuf_expect("WALReadFromBuffers", from, bytes, length);
    if (length == upto - from)
        walbuf_reach("hit");
    else if (length > 0)
        walbuf_reach("short read");
    else
        walbuf_reach("miss");
    return from + length;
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
