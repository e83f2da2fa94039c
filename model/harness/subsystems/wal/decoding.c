/*
 * Decoding records through one of the tree's three page callbacks. Every page that a callback returns is
 * compared with the log, wherever the callback took it from.
 */
#include "wal.h"

#include "access/xlogutils.h"

bool may_lose_its_segment;

static XLogPageReadCB callback;
static const char *callback_name;
static bool has_read_a_later_page;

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

/* xlogreader.h has a callback set ws_tli to the timeline of the file that the page is from. */
static void expect_timeline_named(const XLogReaderState *reader, XLogRecPtr page, int length) {
    TimeLineID named = reader->seg.ws_tli;
    bool is_in_old_file = page + length <= host->end_of_timeline;
    bool is_in_new_file = page / WALBUF_SEGMENT >= host->end_of_timeline / WALBUF_SEGMENT;

    if (!(named == 1 && is_in_old_file) && !(named == 2 && is_in_new_file))
        walbuf_violate("named-timeline",
                       "gets 0/%X..0/%X from %s with ws_tli = %u, but that timeline lacks it", (uint32)page,
                       (uint32)page + length, callback_name, named);
}

static int checked_callback(XLogReaderState *reader, XLogRecPtr page, int needed, XLogRecPtr record,
                            char *to) {
    int length;

    note_page(page);
    length = callback(reader, page, needed, record, to);
    if (length <= 0)
        return length;
    /* xlogreader.c goes by this address, so such a page gives an error and no record. */
    if (may_lose_its_segment && ((XLogPageHeader)to)->xlp_pageaddr > page) {
        has_read_a_later_page = true;
        return length;
    }
    walbuf_expect(callback_name, page, to, length);
    host->calls.expect_durable(HERE, page + length, "a reader is given it");
    if (host->end_of_timeline != 0)
        expect_timeline_named(reader, page, length);
    if (length < WALBUF_PAGE)
        walbuf_reach("part of a page");
    return length;
}

/* Returns the end of the last record, which is short of `upto` if the callback has given no page. */
static XLogRecPtr decode_until_no_page(XLogReaderRoutine *routine, void *private_data, XLogRecPtr from,
                                       XLogRecPtr upto) {
    XLogReaderState *reader;
    XLogRecPtr end = from;

    callback = routine->page_read;
    routine->page_read = checked_callback;
    reader = XLogReaderAllocate(WALBUF_SEGMENT, NULL, routine, private_data);
    XLogBeginRead(reader, from);
    while (end < upto) {
        char *error;
        bool has_record = XLogReadRecord(reader, &error) != NULL;

        if (has_read_a_later_page && has_record)
            walbuf_violate("exact-read", "takes a record from a later page of a recycled segment");
        if (has_read_a_later_page) {
            walbuf_reach("refused a later page");
            walbuf_end_backend();
        }
        if (error != NULL)
            walbuf_fail("cannot decode a record: %s", error);
        /* A callback may give up once it has had a signal, and a sender then calls it again. */
        if (has_record)
            end = reader->EndRecPtr;
        else if (!takes_signals)
            return end;
    }
    walbuf_reach("read it all");
    return end;
}

static void decode(XLogReaderRoutine *routine, void *private_data, XLogRecPtr from, XLogRecPtr upto) {
    if (decode_until_no_page(routine, private_data, from, upto) < upto)
        walbuf_fail("cannot decode a record: the callback gave no page");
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

/* Like the summarizer, it makes a new reader for each timeline. */
void decode_as_summarizer(XLogRecPtr from, XLogRecPtr upto) {
    XLogReaderRoutine routine = {0};
    void *private_data = start_summarizer(&routine, from);

    callback_name = "summarizer_read_local_xlog_page";
    from = decode_until_no_page(&routine, private_data, from, upto);
    if (from >= upto)
        return;
    if (!has_come_to_end_of_timeline(private_data))
        walbuf_fail("cannot decode a record: the callback gave no page");
    private_data = start_summarizer(&routine, from);
    decode(&routine, private_data, from, upto);
}
