/*
 * What initdb leaves: the folders, pg_control, and a log with one checkpoint.
 *
 * The tree's BootStrapXLOG cannot do this, as it needs that checkpoint to fit in a page. Here it ends segment
 * 0, so a server that starts from it has all of segment 1 before it.
 */
#include "wal.h"

#include <sys/stat.h>
#include <unistd.h>

#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "catalog/pg_control.h"
#include "storage/fd.h"

#define RECORD_LENGTH (SizeOfXLogRecord + SizeOfXLogRecordDataHeaderShort + sizeof(CheckPoint))

StaticAssertDecl(RECORD_LENGTH <= SEGMENT_ROOM,
                 "walbuf needs a checkpoint's record to fit in a tiny segment");

typedef union Record {
    XLogRecord header;
    char bytes[MAXALIGN(RECORD_LENGTH)];
} Record;

static Record record_of(const CheckPoint *checkpoint) {
    Record record = {.bytes = {0}};
    char *data = record.bytes + SizeOfXLogRecord;

    record.header.xl_tot_len = RECORD_LENGTH;
    record.header.xl_rmid = RM_XLOG_ID;
    record.header.xl_info = XLOG_CHECKPOINT_SHUTDOWN;
    data[0] = (char)XLR_BLOCK_ID_DATA_SHORT;
    data[1] = sizeof(*checkpoint);
    memcpy(&data[SizeOfXLogRecordDataHeaderShort], checkpoint, sizeof(*checkpoint));
    INIT_CRC32C(record.header.xl_crc);
    COMP_CRC32C(record.header.xl_crc, data, RECORD_LENGTH - SizeOfXLogRecord);
    COMP_CRC32C(record.header.xl_crc, &record, offsetof(XLogRecord, xl_crc));
    FIN_CRC32C(record.header.xl_crc);
    return record;
}

static size_t header_length(XLogRecPtr position) {
    return position < WALBUF_PAGE ? SizeOfXLogLongPHD : SizeOfXLogShortPHD;
}

/* Where a byte of the segment's room lies. */
static XLogRecPtr position_of(size_t index) {
    size_t after_first_page;

    if (index < WALBUF_FIRST_ROOM)
        return SizeOfXLogLongPHD + index;
    after_first_page = index - WALBUF_FIRST_ROOM;
    return (1 + after_first_page / WALBUF_ROOM) * WALBUF_PAGE + SizeOfXLogShortPHD +
           after_first_page % WALBUF_ROOM;
}

static void write_first_segment(const CheckPoint *checkpoint) {
    Record record = record_of(checkpoint);
    uint32 owed[WALBUF_SEGMENT / WALBUF_PAGE] = {0};
    char segment[WALBUF_SEGMENT];
    int file = XLogFileInit(0, 1);

    memset(segment, 0, sizeof(segment));
    for (size_t at = 0; at < RECORD_LENGTH; at++) {
        XLogRecPtr position = position_of(SEGMENT_ROOM - sizeof(record) + at);

        segment[position] = record.bytes[at];
        if (at > 0 && position % WALBUF_PAGE == header_length(position))
            owed[position / WALBUF_PAGE] = RECORD_LENGTH - at;
    }
    for (XLogRecPtr page = 0; page < WALBUF_SEGMENT; page += WALBUF_PAGE) {
        XLogLongPageHeaderData header;

        memset(&header, 0, sizeof(header));
        header.std.xlp_magic = XLOG_PAGE_MAGIC;
        header.std.xlp_tli = 1;
        header.std.xlp_pageaddr = page;
        header.std.xlp_rem_len = owed[page / WALBUF_PAGE];
        if (page == 0)
            header.std.xlp_info |= XLP_LONG_HEADER;
        if (header.std.xlp_rem_len > 0)
            header.std.xlp_info |= XLP_FIRST_IS_CONTRECORD;
        header.xlp_sysid = host->system_identifier;
        header.xlp_seg_size = WALBUF_SEGMENT;
        header.xlp_xlog_blcksz = WALBUF_PAGE;
        memcpy(&segment[page], &header, header_length(page));
    }
    pwrite(file, segment, sizeof(segment), 0);
    close(file);
}

void make_wal_folders(void) {
    mkdir(XLOGDIR, 0);
    mkdir(XLOGDIR "/archive_status", 0);
    mkdir(XLOGDIR "/summaries", 0);
}

void initdb(void) {
    CheckPoint checkpoint;

    memset(&checkpoint, 0, sizeof(checkpoint));
    checkpoint.redo = position_of(SEGMENT_ROOM - sizeof(Record));
    checkpoint.ThisTimeLineID = checkpoint.PrevTimeLineID = 1;
    checkpoint.fullPageWrites = true;
    checkpoint.wal_level = wal_level;
    checkpoint.nextXid = FirstNormalFullTransactionId;
    checkpoint.oldestXid = FirstNormalTransactionId;

    mkdir("global", 0);
    mkdir("pg_replslot", 0);
    mkdir("pg_tblspc", 0);
    make_wal_folders();
    create_control_file(&checkpoint);
    SetInstallXLogFileSegmentActive();
    write_first_segment(&checkpoint);
    for (XLogSegNo segment = 1; segment <= LAST_READY_SEGMENT; segment++)
        close(XLogFileInit(segment, 1));
    SyncDataDirectory();
    host->first_checkpoint = checkpoint.redo;
}

void remove_ready_segments(XLogSegNo first) {
    for (XLogSegNo segment = first; segment <= LAST_READY_SEGMENT; segment++) {
        char path[MAXPGPATH];

        XLogFilePath(path, 1, segment, WALBUF_SEGMENT);
        durable_unlink(path, PANIC);
    }
}
