/*
 * What the files of this subsystem share, and lend to others, beyond the actions of walbuf.h.
 */
#ifndef WALBUF_WAL_H
#define WALBUF_WAL_H

#include "host.h"

struct XLogReaderRoutine;

/* standby.c: each sender has one. */
typedef struct Standby {
    /* Where its next message must start, and where it has had enough. The sender then ends. */
    XLogRecPtr has;
    XLogRecPtr wants;
    bool replies;
} Standby;
extern Standby standby;

/* with_xlog.c */
extern void set_recovery(bool is_on);
extern void promote(void);
extern bool sees_ordered_marks(void);
extern void recycle_segment(XLogSegNo segment);
/* with_walsender.c */
extern void send_physical(XLogRecPtr from, XLogRecPtr upto);
extern void *start_logical_sender(struct XLogReaderRoutine *routine);
extern void name_sender_variables(void);
extern void start_streaming_sender(void);
extern void take_reply(XLogRecPtr position);
extern void handle_shutdown_signals(void);
extern bool has_a_sender(void);
/* with_walsummarizer.c */
extern void *start_summarizer(struct XLogReaderRoutine *routine);
/* decoding.c */
extern void note_page(XLogRecPtr position);
extern void decode_locally(XLogRecPtr from, XLogRecPtr upto);
extern void decode_as_logical_sender(XLogRecPtr from, XLogRecPtr upto);
extern void decode_as_summarizer(XLogRecPtr from, XLogRecPtr upto);

#endif
