/*
 * The border between this library and the checker that loads it, which is called the host.
 * model/src/postgres/abi.rs mirrors it.
 */
#ifndef WALBUF_HOST_H
#define WALBUF_HOST_H

#include "walbuf.h"

typedef enum { HOST_LOAD, HOST_STORE, HOST_VOLATILE_LOAD, HOST_VOLATILE_STORE } HostAccess;
typedef enum { HOST_EXCHANGE, HOST_ADD, HOST_AND, HOST_OR, HOST_XOR, HOST_COMPARE_EXCHANGE } HostUpdate;
typedef enum { HOST_ERROR, HOST_ENDLESS, HOST_MARKS, HOST_UNSUPPORTED } HostFailure;

/* The frame of the function that calls the host, from which the host finds the line of the tree. */
typedef const void *HostFrame;
#define HERE __builtin_frame_address(0)

/* It lies outside this library's data, so all backends see the same one. */
typedef struct Host {
    char *shared;
    size_t shared_capacity;
    /* The bytes of shared memory that are allocated. */
    size_t shared_used;
    /* Those whose accesses go to the host: all of them, or none while one backend runs alone. */
    size_t shared_modelled;
    /* HEAP_BYTES for the postmaster and for each backend. */
    char *heaps;
    /* A byte for every four of this library's code, which is set when a block there has run. */
    uint8 *coverage;
    /* How many more blocks this execution may run. */
    uint64 fuel;

    /* Set while booting, for the specification and for traces. */
    uint64 system_identifier;
    uint32 page_magic;
    uint32 page_flags;
    uint32 lock_holders_mask;

    void (*access_memory)(HostFrame, const volatile void *address, size_t length, HostAccess);
    uint64 (*update)(HostFrame, const volatile void *address, size_t length, HostUpdate, uint64 operand,
                     uint64 expected, int order);
    void (*fence)(HostFrame, int order);
    void (*take_spinlock)(HostFrame, const volatile void *lock, const char *name);
    void (*release_spinlock)(HostFrame, const volatile void *lock);
    void (*semaphore)(HostFrame, size_t owner, bool post);
    /* A sleep in a loop that polls shared memory. A timed one may also stand alone. */
    void (*sleep)(HostFrame, bool timed);

    void (*write_file)(HostFrame, uint64 position, const void *from, size_t length);
    void (*read_file)(HostFrame, uint64 position, void *to, size_t length);
    void (*sync_file)(HostFrame, uint64 segment);
    void (*open_to_read)(HostFrame, uint64 segment);
    void (*recycle_file)(HostFrame, uint64 segment);

    /* The host watches `record` until the tree has filled in xl_prev. Returns the record's number. */
    size_t (*begin_record)(HostFrame, const void *record, size_t length, bool is_switch);
    void (*end_record)(HostFrame, size_t number, uint64 start, uint64 end);
    /* How many records have begun and not ended. */
    size_t (*unfinished_records)(HostFrame);
    void (*expect)(HostFrame, const char *who, uint64 position, const void *bytes, size_t length);
    void (*expect_durable)(HostFrame, uint64 upto, const char *when);
    /* Whether the buffers hold this position's page, whatever any backend has seen of that. */
    bool (*is_buffered)(HostFrame, uint64 position);

    void (*reach)(HostFrame, const char *outcome);
    void (*fail)(HostFrame, HostFailure, const char *message);
    void (*name)(HostFrame, const volatile void *start, size_t length, WalbufRole, const char *name);
} Host;

#define HEAP_BYTES (1 << 20)
#define EXPORT __attribute__((visibility("default")))
/* A --harness file may define a function or variable of the same name, which then takes its place. */
#define REPLACEABLE __attribute__((weak))

extern Host *host;

static inline bool is_modelled(const volatile void *address) {
    return (size_t)((const char *)address - host->shared) < host->shared_modelled;
}

/* runtime/backend.c */
extern void walbuf_end_backend(void) __attribute__((noreturn));
extern void stop(HostFailure failure, const char *format, ...)
    __attribute__((noreturn, format(printf, 2, 3)));
/* runtime/errors.c: an ERROR whose message ends with `text` ends the backend, and reaches `outcome`. */
extern void allow_error(const char *text, const char *outcome);
/* runtime/memory.c */
extern void use_heap(int number);

/* tree/ */
struct XLogReaderRoutine;
extern void boot_locks(void);
extern void boot_wal(int buffers);
extern void boot_senders(void);
extern void become_backend(int number);
extern bool sees_ordered_marks(void);
extern void recycle_segment(XLogSegNo segment);
extern void send_physical(XLogRecPtr from, XLogRecPtr upto);
extern void *start_logical_sender(struct XLogReaderRoutine *routine);
extern void *start_summarizer(struct XLogReaderRoutine *routine);

/* scenarios/ */
extern const WalbufScenario protocol_scenarios[], reader_scenarios[], large_scenarios[];
extern void note_page(XLogRecPtr position);
extern void decode_locally(XLogRecPtr from, XLogRecPtr upto);
extern void decode_as_logical_sender(XLogRecPtr from, XLogRecPtr upto);
extern void decode_as_summarizer(XLogRecPtr from, XLogRecPtr upto);

#endif
