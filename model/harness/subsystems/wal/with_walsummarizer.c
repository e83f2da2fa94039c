/*
 * The tree's walsummarizer.c, for its page callback and its hold on the WAL.
 */
#include "postmaster/walsummarizer.c"

#include "wal.h"

/* Fills in `routine`, and returns the callback's private data, for the timeline that `from` is on. */
void *start_summarizer(XLogReaderRoutine *routine, XLogRecPtr from) {
    SummarizerReadLocalXLogPrivate *data = palloc0(sizeof(*data));
    TimeLineID latest;
    List *history;

    summarize_wal = true;
    data->read_upto = GetLatestLSN(&latest);
    history = readTimeLineHistory(latest);
    data->tli = tliOfPointInHistory(from, history);
    data->historic = data->tli != latest;
    if (data->historic)
        data->read_upto = tliSwitchPoint(data->tli, history, NULL);
    routine->page_read = summarizer_read_local_xlog_page;
    routine->segment_open = wal_segment_open;
    routine->segment_close = wal_segment_close;
    return data;
}

bool has_come_to_end_of_timeline(void *private_data) {
    return ((SummarizerReadLocalXLogPrivate *)private_data)->end_of_wal;
}

/* Only a backend that runs alone may call this. */
void set_summarized(XLogRecPtr upto) {
    WalSummarizerCtl->initialized = true;
    WalSummarizerCtl->summarized_tli = 1;
    WalSummarizerCtl->summarized_lsn = upto;
}
