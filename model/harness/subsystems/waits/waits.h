/*
 * What the files of this subsystem share, and lend to others. The scenarios have one short log.
 */
#ifndef WALBUF_WAITS_H
#define WALBUF_WAITS_H

#include "../wal/wal.h"

/* Where its two records end. */
#define FIRST_END (WALBUF_PAGE_AT(1) + 32)
#define SECOND_END WALBUF_PAGE_AT(2)

/* short_log.c */
extern void commit_first(void);
extern void commit_second(void);
extern void commit_both(void);
extern void leave_second_unflushed(void);
extern void flush_as_wal_writer(void);
extern void become_standby(void);
extern void receive_second(void);
extern void receive_and_flush(void);
/* This ends the backend. */
extern void replay_second(void);
/* senders.c */
extern void send_for_ever(void);
/* commits.c */
extern void require_a_standby(void);
extern void await_first(void);
extern void await_second(void);
extern void confirm_one_by_one(void);
/* locks.c */
extern void start_locks(void);
/* with_proc.c */
extern void join_signals(void);
/* with_slot.c */
extern void choose_slot_settings(void);
extern void start_slots(void);
extern void create_physical_slot(XLogRecPtr restart);
extern void create_failover_slot(void);
extern void use_physical_slot(void);
extern void use_failover_slot(void);
/* lsn.c */
extern void name_lsn_variables(void);

#endif
