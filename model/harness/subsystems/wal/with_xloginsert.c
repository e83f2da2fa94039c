/*
 * The tree's xloginsert.c. It calls XLogInsertRecord with whatever arguments that has in this tree, and the
 * host hears of each record just before and after.
 */
#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "catalog/pg_control.h"

#include "wal.h"

bool last_record_has_image;

static size_t record_number;

static XLogRecData *begin_record(XLogRecData *chain) {
    XLogRecord *header = (XLogRecord *)chain->data;
    bool is_switch = header->xl_rmid == RM_XLOG_ID && (header->xl_info & ~XLR_INFO_MASK) == XLOG_SWITCH;
    uint8 *bytes = palloc(header->xl_tot_len);
    size_t length = 0;

    for (XLogRecData *part = chain; part != NULL; part = part->next) {
        if (length + part->len > header->xl_tot_len)
            walbuf_fail("assembles a record that is longer than its xl_tot_len");
        memcpy(bytes + length, part->data, part->len);
        length += part->len;
    }
    last_record_has_image = length > SizeOfXLogRecord + SizeOfXLogRecordBlockHeader &&
                            bytes[SizeOfXLogRecord] == 0 &&
                            (bytes[SizeOfXLogRecord + 1] & BKPBLOCK_HAS_IMAGE) != 0;
    record_number = host->calls.begin_record(HERE, bytes, length, &header->xl_prev, is_switch);
    return chain;
}

static XLogRecPtr end_record(XLogRecPtr end) {
    host->calls.end_record(HERE, record_number, ProcLastRecPtr, end);
    return end;
}

#define XLogInsertRecord(chain, ...) end_record(XLogInsertRecord(begin_record(chain), __VA_ARGS__))
#include "access/transam/xloginsert.c"
