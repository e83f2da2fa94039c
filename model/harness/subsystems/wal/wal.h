/*
 * What the files of this subsystem share, and lend to others, beyond the actions of walbuf.h.
 */
#ifndef WALBUF_WAL_H
#define WALBUF_WAL_H

#include "host.h"

struct CheckPoint;
struct XLogReaderRoutine;

/* A server starts with the files of segments 1 to this one, as if a checkpoint had made them ready. */
#define LAST_READY_SEGMENT 8
/* The room for records in a segment. */
#define SEGMENT_ROOM (WALBUF_FIRST_ROOM + 3 * WALBUF_ROOM)
/* Where the log's first record starts. */
#define LOG_START (WALBUF_PAGE_AT(0) + 40)
/* Where a record starts that is the first on page `n`, which does not begin a segment. */
#define RECORD_ON_PAGE(n) (WALBUF_PAGE_AT(n) + 24)

/* standby.c: each sender has one. */
typedef struct Standby {
    /* Where its next message must start, and where it has had enough. The sender then ends. */
    XLogRecPtr has;
    XLogRecPtr wants;
    bool replies;
    /* What the sender does between opening its first file and sending, if anything. */
    void (*before_first_message)(void);
    /* If the timeline that it has asked for ends: where, and what it does once it is told so. */
    XLogRecPtr end_of_timeline;
    void (*at_end_of_timeline)(void);
} Standby;
extern Standby standby;

/* decoding.c */
extern bool may_lose_its_segment;
extern void note_page(XLogRecPtr position);
extern void decode_locally(XLogRecPtr from, XLogRecPtr upto);
extern void decode_as_logical_sender(XLogRecPtr from, XLogRecPtr upto);
extern void decode_as_summarizer(XLogRecPtr from, XLogRecPtr upto);

/* actions.c */
extern void make_checkpoint(void);
extern char *read_from_segment(XLogRecPtr from, XLogRecPtr upto);
/* initdb.c */
extern void initdb(void);
extern void make_wal_folders(void);
extern void remove_ready_segments(XLogSegNo first);
/* other_modules.c: what stands for waking the archiver, if anything does. */
extern void (*wake_archiver)(void);
/* readers.c */
extern void write_segment(void);
/* with_xlog.c: the two that begin with "re" put shared memory back too, so their caller must run alone. */
extern void create_control_file(const struct CheckPoint *checkpoint);
extern void restart_server(void);
extern void restore_first_control_file(void);
extern EXPORT void run_startup_process(void);
extern void become_new_inserter(void);
extern void preallocate_segment(void);
extern void remove_old_segments(void);
extern bool has_barrier_after_recovery;
extern void set_recovery(bool is_on);
extern void promote(void);
extern bool sees_ordered_marks(void);
/* with_xloginsert.c */
extern bool last_record_has_image;
/* with_xlogrecovery.c: replay ends the backend. */
extern XLogRecPtr end_of_recovered_wal;
extern bool (*is_promotion_asked_for)(void);
extern void name_recovery_variables(void);
extern void replay(XLogRecPtr from, XLogRecPtr upto);
extern void await_the_receiver(XLogRecPtr from, XLogRecPtr upto);
/* with_walreceiver.c: process_message returns how far the message has taken the receiver. */
extern void name_receiver_variables(void);
extern void start_streaming(void);
extern void set_received(XLogRecPtr upto);
extern void receive_again(XLogRecPtr from, XLogRecPtr upto);
extern void flush_what_is_received(void);
extern XLogRecPtr process_message(const char *message, size_t length, XLogRecPtr from);
/* with_walsender.c */
extern void send_physical(XLogRecPtr from, XLogRecPtr upto);
extern void start_replication(TimeLineID timeline, XLogRecPtr from);
extern void *start_logical_sender(struct XLogReaderRoutine *routine);
extern void name_sender_variables(void);
extern void start_streaming_sender(void);
extern void take_reply(XLogRecPtr position);
extern void handle_shutdown_signals(void);
extern bool has_a_sender(void);
/* with_walsummarizer.c */
extern void *start_summarizer(struct XLogReaderRoutine *routine, XLogRecPtr from);
extern bool has_come_to_end_of_timeline(void *private_data);
extern void set_summarized(XLogRecPtr upto);

#endif
