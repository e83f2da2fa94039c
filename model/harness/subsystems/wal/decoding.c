/*
 * Decoding records through one of the tree's three page callbacks. Every page that a callback returns is
 * compared with the log, wherever the callback took it from.
 */
#include "wal.h"

#include "access/xlogutils.h"

static XLogPageReadCB callback;
static const char *callback_name;

/*
 * Says what a reader is about to meet at `position`. These outcomes are about the buffers and not about the
 * reader, so that one which reads only files reaches them too.
 */
void note_page(XLogRecPtr position) {
    static XLogRecPtr buffered_segment;
    XLogRecPtr segment = position / WALBUF_SEGMENT;

    if (host->calls.is_buffered(HERE, position)) {
        walbuf_reach("page in the buffers");
        buffered_segment = segment;
    } else if (segment == buffered_segment) {
        walbuf_reach("page replaced under the reader");
    }
}

static int checked_callback(XLogReaderState *reader, XLogRecPtr page, int needed, XLogRecPtr record,
                            char *to) {
    int length;

    note_page(page);
    length = callback(reader, page, needed, record, to);
    if (length > 0) {
        walbuf_expect(callback_name, page, to, length);
        host->calls.expect_durable(HERE, page + length, "a reader is given it");
        if (length < WALBUF_PAGE)
            walbuf_reach("part of a page");
    }
    return length;
}

static void decode(XLogReaderRoutine *routine, void *private_data, XLogRecPtr from, XLogRecPtr upto) {
    XLogReaderState *reader;

    callback = routine->page_read;
    routine->page_read = checked_callback;
    reader = XLogReaderAllocate(WALBUF_SEGMENT, NULL, routine, private_data);
    XLogBeginRead(reader, from);
    while (reader->EndRecPtr < upto) {
        char *error;

        /* A callback may give up once it has had a signal, and a sender then calls it again. */
        if (XLogReadRecord(reader, &error) == NULL && (error != NULL || !takes_signals))
            walbuf_fail("cannot decode a record: %s", error != NULL ? error : "the callback gave no page");
    }
    walbuf_reach("read it all");
}

void decode_locally(XLogRecPtr from, XLogRecPtr upto) {
    XLogReaderRoutine routine = {
        .page_read = read_local_xlog_page,
        .segment_open = wal_segment_open,
        .segment_close = wal_segment_close,
    };

    callback_name = "read_local_xlog_page";
    decode(&routine, NULL, from, upto);
}

void decode_as_logical_sender(XLogRecPtr from, XLogRecPtr upto) {
    XLogReaderRoutine routine = {0};
    void *private_data = start_logical_sender(&routine);

    callback_name = "logical_read_xlog_page";
    decode(&routine, private_data, from, upto);
}

void decode_as_summarizer(XLogRecPtr from, XLogRecPtr upto) {
    XLogReaderRoutine routine = {0};
    void *private_data = start_summarizer(&routine);

    callback_name = "summarizer_read_local_xlog_page";
    decode(&routine, private_data, from, upto);
}
