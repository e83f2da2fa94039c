/* Generated from model/src/postgres/host/interface.rs. */
/* clang-format off */

#ifndef WALBUF_INTERFACE_H
#define WALBUF_INTERFACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The bytes of a page.
#define WALBUF_PAGE 64

// The bytes of a segment.
#define WALBUF_SEGMENT (4 * WALBUF_PAGE)

// The most backends in a scenario.
#define WALBUF_MAX_BACKENDS 7

// The most outcomes of a scenario.
#define WALBUF_MAX_OUTCOMES 8

// What a backend may take with palloc.
#define WALBUF_HEAP_BYTES (1 << 20)

typedef enum HostAccess {
    HOST_ACCESS_LOAD,
    HOST_ACCESS_STORE,
    HOST_ACCESS_VOLATILE_LOAD,
    HOST_ACCESS_VOLATILE_STORE,
    // One of C11's.
    HOST_ACCESS_ATOMIC_LOAD,
    HOST_ACCESS_ATOMIC_STORE,
} HostAccess;

typedef enum HostUpdate {
    HOST_UPDATE_EXCHANGE,
    HOST_UPDATE_ADD,
    HOST_UPDATE_AND,
    HOST_UPDATE_OR,
    HOST_UPDATE_XOR,
    HOST_UPDATE_COMPARE_EXCHANGE,
} HostUpdate;

// What a backend does with its own memory.
typedef enum HostUse {
    HOST_USE_READ,
    // It has the bytes compared with the specification.
    HOST_USE_COMPARE,
    HOST_USE_OVERWRITE,
} HostUse;

// What ends a backend's sleep. Each backend has one of each, and each counts its posts.
typedef enum HostWaker {
    HOST_WAKER_SEMAPHORE,
    HOST_WAKER_SIGNAL,
} HostWaker;

// What a named variable is to the checker.
typedef enum WalbufRole {
    WALBUF_NUMBER,
    WALBUF_POSITION,
    WALBUF_LOCK_STATE,
    WALBUF_PAGES,
    WALBUF_TAG,
    WALBUF_INSERTED,
    WALBUF_WRITTEN,
    WALBUF_FLUSHED,
} WalbufRole;

// What a path is looked up for.
typedef enum HostLookup {
    HOST_LOOKUP_LOOK,
    HOST_LOOKUP_READ,
    HOST_LOOKUP_WRITE,
    // To write, and to make the file if there is none.
    HOST_LOOKUP_CREATE,
    HOST_LOOKUP_CREATE_NEW,
    HOST_LOOKUP_CREATE_FOLDER,
} HostLookup;

// A frame pointer: the address of the caller's frame pointer, which the return address follows.
typedef const size_t *HostFrame;

// What the library calls. The engine abandons an execution by unwinding its backends through these.
typedef struct HostCalls {
    // Comes just before a load or a store. Each `order` is one of the __ATOMIC_ constants.
    void (*access_memory)(HostFrame, size_t address, size_t length, enum HostAccess, int order);
    // Makes a read-modify-write, and returns the value that it has read.
    uint64_t (*update)(HostFrame,
                       size_t address,
                       size_t length,
                       enum HostUpdate,
                       uint64_t operand,
                       uint64_t expected,
                       int order,
                       int failure_order);
    // Comes just before a copy from shared memory to the backend's own.
    void (*copy_out)(HostFrame, size_t address, size_t length, size_t to);
    // Comes before any use of the backend's own memory that overlaps the watched bytes.
    void (*use_private)(HostFrame, size_t address, size_t length, enum HostUse);
    void (*fence)(HostFrame, int order);
    void (*take_spinlock)(HostFrame, size_t address, const char *expression);
    void (*release_spinlock)(HostFrame, size_t address);
    void (*post)(HostFrame, size_t backend, enum HostWaker);
    // Says whether a post has ended the wait, and not its time-out.
    bool (*await_post)(HostFrame, size_t backend, enum HostWaker, bool has_time_out);
    // Sends a signal that has a handler. It also posts HOST_WAKER_SIGNAL.
    void (*send_signal)(HostFrame, size_t backend, int signal);
    // The signals that have come since the last call, with a bit for each number.
    uint32_t (*take_signals)(HostFrame);
    // A sleep in a loop that polls shared memory. A timed one may also stand alone.
    void (*sleep)(HostFrame, bool is_timed);
    void (*reach)(HostFrame, const char *outcome);
    // With no property, the message says what is unsupported.
    void (*fail)(HostFrame, const char *property, const char *message);
    void (*note)(HostFrame, const char *deed, size_t address);
    void (*name)(HostFrame, size_t address, size_t length, enum WalbufRole, const char *name);
    // Returns the number of a file or a folder. Like each call that returns an intptr_t, it returns -errno if it
    // fails.
    ptrdiff_t (*find)(HostFrame, const char *path, enum HostLookup);
    bool (*is_folder)(HostFrame, size_t number);
    size_t (*length)(HostFrame, size_t file);
    // A folder reads as its names, each of which ends with a zero.
    ptrdiff_t (*read)(HostFrame, size_t number, size_t offset, uint8_t *to, size_t length);
    ptrdiff_t (*write)(HostFrame, size_t file, size_t offset, const uint8_t *from, size_t length);
    ptrdiff_t (*set_length)(HostFrame, size_t file, size_t length);
    ptrdiff_t (*sync)(HostFrame, size_t number);
    // A `to` of NULL removes the name.
    ptrdiff_t (*rename)(HostFrame, const char *from, const char *to);
    // Ends all of the scenario's backends.
    void (*crash)(HostFrame, bool loses_power);
    // Puts shared memory back to what it was before the startup process ran. No other backend may be running.
    void (*restart)(HostFrame);
    // The host watches `link` until the tree has filled in the record's xl_prev there. Returns the
    // record's number.
    size_t (*begin_record)(HostFrame,
                           const uint8_t *bytes,
                           size_t length,
                           const uint64_t *link,
                           bool is_switch);
    // An `end` of 0 says that nothing was inserted, and that the caller will try again.
    void (*end_record)(HostFrame, size_t number, uint64_t start, uint64_t end);
    // How many records have begun and not ended.
    size_t (*unfinished_records)(HostFrame);
    void (*expect)(HostFrame, const char *who, uint64_t position, const uint8_t *bytes, size_t length);
    void (*expect_durable)(HostFrame, uint64_t upto, const char *when);
    // Whether the buffers hold this position's page, whatever any backend has seen of that.
    bool (*is_buffered)(HostFrame, uint64_t position);
    // Where the last record of RM_XLOG_ID with this `info` starts before `position`, or 0.
    uint64_t (*last_record_before)(HostFrame, uint64_t position, uint8_t info);
    // From now on `holder` needs the WAL from `position` on, in place of what was held before.
    void (*hold_wal)(HostFrame, const char *holder, uint64_t position);
    // Timeline 1 ends with the record that ends here, and what follows is timeline 2.
    void (*end_timeline)(HostFrame, uint64_t end);
} HostCalls;

// It lies outside the library's data, so all backends see the same one.
typedef struct Host {
    uint8_t *shared;
    size_t shared_capacity;
    // The bytes of shared memory that are allocated.
    size_t shared_used;
    // Those whose accesses go to the host: all of them, or none while one backend runs alone.
    size_t shared_modelled;
    // A range of the running backend's own memory that holds all its words whose copy could have had another
    // value.
    size_t watched_start;
    size_t watched_end;
    // A heap for the postmaster and for each backend.
    uint8_t *heaps;
    // A byte for every four of the library's code, which is set when a block there has run.
    uint8_t *coverage;
    // How many more blocks this execution may run.
    uint64_t fuel;
    // The scenario's wal_buffers.
    size_t buffers;
    // What the setup has passed to `end_timeline`, or 0.
    uint64_t end_of_timeline;
    // After a crash, the end of the last record that was below the flushed mark.
    uint64_t flushed_before_crash;
    // The library sets these while it boots, for the specification and for traces.
    uint64_t system_identifier;
    // Where the checkpoint that ends segment 0 starts, and the offset of the redo position in pg_control.
    uint64_t first_checkpoint;
    size_t redo_offset;
    uint32_t page_magic;
    uint32_t page_flags;
    uint32_t lock_holders_mask;
    struct HostCalls calls;
} Host;

typedef void (*WalbufFunction)(void);

typedef struct WalbufBackend {
    const char *name;
    WalbufFunction run;
} WalbufBackend;

// Backends on a small log, and what they must get up to.
typedef struct WalbufScenario {
    const char *name;
    // One sentence on what races with what.
    const char *about;
    // Runs first, alone and in a backend of its own. It may be NULL.
    WalbufFunction setup;
    struct WalbufBackend backends[WALBUF_MAX_BACKENDS];
    // Some execution must pass each of these to walbuf_reach, or the search is inconclusive.
    const char *outcomes[WALBUF_MAX_OUTCOMES];
    // wal_buffers, in pages. 0 stands for 2.
    int buffers;
    // The bound of the complete search. --deep adds one.
    int preemptions;
    // The most stale reads in one execution. 0 stands for no limit.
    int stale_reads;
    // If this is not 0, so many executions are sampled in place of a complete search.
    int samples;
    // Whether power fails, at any step or after the last. The server must then recover.
    bool power_fails;
    // The most system calls that fail, or write only a part, in one execution.
    int failed_calls;
} WalbufScenario;

#endif  /* WALBUF_INTERFACE_H */
