/*
 * The tree's walsummarizer.c, for its page callback.
 */
#include "postmaster/walsummarizer.c"

#include "wal.h"

/* Fills in `routine`, and returns the callback's private data. */
void *start_summarizer(XLogReaderRoutine *routine) {
    SummarizerReadLocalXLogPrivate *data = palloc0(sizeof(*data));

    summarize_wal = true;
    data->read_upto = GetLatestLSN(&data->tli);
    routine->page_read = summarizer_read_local_xlog_page;
    routine->segment_open = wal_segment_open;
    routine->segment_close = wal_segment_close;
    return data;
}
