/*
 * What must hold of the server that starts after a crash.
 */
#include "../waits/waits.h"

#include <unistd.h>

#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "access/xlogutils.h"
#include "replication/slot.h"

/* Start-up has cut the log, so no specification is left to compare with. The records' checksums stand in. */
static void expect_readable(XLogRecPtr from, XLogRecPtr upto) {
    XLogReaderRoutine routine = {
        .page_read = read_local_xlog_page_no_wait,
        .segment_open = wal_segment_open,
        .segment_close = wal_segment_close,
    };
    XLogReaderState *reader =
        XLogReaderAllocate(WALBUF_SEGMENT, NULL, &routine, palloc0(sizeof(ReadLocalXLogPageNoWaitPrivate)));

    XLogBeginRead(reader, from);
    while (reader->EndRecPtr < upto) {
        char *error;

        if (XLogReadRecord(reader, &error) == NULL)
            walbuf_violate("durable", "cannot read the log that it has recovered: %s",
                           error != NULL ? error : "it ends too soon");
    }
}

static void expect_wal_of_slots(void) {
    for (int number = 0; number < max_replication_slots; number++) {
        ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[number];
        XLogRecPtr restart = slot->data.restart_lsn;
        char path[MAXPGPATH];

        XLogFilePath(path, 1, restart / WALBUF_SEGMENT, WALBUF_SEGMENT);
        if (slot->in_use && restart != InvalidXLogRecPtr && access(path, F_OK) != 0)
            walbuf_violate("kept-wal", "restores a slot that needs the WAL from 0/%X, which is removed",
                           (uint32)restart);
    }
}

EXPORT void recover(void) {
    XLogRecPtr end;

    restart_server();
    run_startup_process();
    if (end_of_recovered_wal < host->flushed_before_crash)
        walbuf_violate("durable", "recovers the WAL up to 0/%X, but it was flushed up to 0/%X",
                       (uint32)end_of_recovered_wal, (uint32)host->flushed_before_crash);
    expect_wal_of_slots();
    end = walbuf_insert(32);
    XLogFlush(end);
    expect_readable(GetRedoRecPtr(), end);
}
