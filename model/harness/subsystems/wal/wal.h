/*
 * What the files of this subsystem share, beyond the actions of walbuf.h.
 */
#ifndef WALBUF_WAL_H
#define WALBUF_WAL_H

#include "host.h"

struct XLogReaderRoutine;

/* with_xlog.c */
extern bool sees_ordered_marks(void);
extern void recycle_segment(XLogSegNo segment);
/* with_walsender.c */
extern void send_physical(XLogRecPtr from, XLogRecPtr upto);
extern void *start_logical_sender(struct XLogReaderRoutine *routine);
/* with_walsummarizer.c */
extern void *start_summarizer(struct XLogReaderRoutine *routine);
/* decoding.c */
extern void note_page(XLogRecPtr position);
extern void decode_locally(XLogRecPtr from, XLogRecPtr upto);
extern void decode_as_logical_sender(XLogRecPtr from, XLogRecPtr upto);
extern void decode_as_summarizer(XLogRecPtr from, XLogRecPtr upto);

#endif
