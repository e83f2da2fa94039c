/*
 * What the files of the harness share. The *host* is the checker that loads this library.
 */
#ifndef WALBUF_HOST_H
#define WALBUF_HOST_H

#include "walbuf.h"

/* The frame of the function that calls the host, from which the host finds the line of the tree. */
#define HERE __builtin_frame_address(0)

/* The host finds such a name in the library. */
#define EXPORT __attribute__((visibility("default")))
/* A definition of the same name in the tree, or in a --harness file, takes the place of such a one. */
#define REPLACEABLE __attribute__((weak))

/* A function that only returns a value. It gets its name from the assembler, so it fits any prototype. */
#define STUB(name, value)                                                                                    \
    long stub_##name(void) __asm__(#name);                                                                   \
    long stub_##name(void) {                                                                                 \
        return value;                                                                                        \
    }

/* The scenario's backends, and the one that runs before and after them. */
#define BACKENDS (WALBUF_MAX_BACKENDS + 1)
/* The process id of backend 0. */
#define FIRST_PID 100

/* The descriptors that are no files. Those from FIRST_EPOLL_FD on are sets of events. */
enum { SIGNAL_FD = 100, POSTMASTER_FD, SOCKET_FD, FIRST_EPOLL_FD };

extern Host *host;

static inline bool is_modelled(const volatile void *address) {
    return (size_t)address - (size_t)host->shared < host->shared_modelled;
}

/* Tells the host of a use of the backend's own memory, if that may hold a copy whose value was uncertain. */
static inline void use_private(const volatile void *address, size_t length, HostUse use) {
    if ((size_t)address < host->watched_end && (size_t)address + length > host->watched_start)
        host->calls.use_private(HERE, (size_t)address, length, use);
}

/* backend.c */
extern void walbuf_end_backend(void) __attribute__((noreturn));
/* Ends the search at something that the harness does not model, which the format names. */
extern void unsupported(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));
/* errors.c: an ERROR whose message ends with `text` ends the backend, and reaches `outcome`. */
extern void allow_error(const char *text, const char *outcome);
/* events.c */
extern bool socket_has_input;
extern void close_epoll(int descriptor);
/* files.c: result_of turns the host's -errno into -1 and errno. */
extern bool has_met_a_failure;
extern intptr_t result_of(intptr_t returned);
/* folders.c: paths start from working_folder, which is the data folder unless a backend changes it. */
struct stat;
extern const char *working_folder;
extern bool lists_folders_backwards;
extern intptr_t find_path(const char *path, HostLookup lookup);
extern void describe_file(size_t number, struct stat *status);
/* memory.c */
extern void use_heap(int number);
extern void *allocate_shared(const char *name, Size size, Size alignment);
/* processes.c */
extern void start_processes(void);
extern void become_backend(int number);
extern void connect_to_client(void);
/* signals.c: deliver_signals runs the handlers of those that have come, and says whether any had. */
extern bool takes_signals;
extern bool deliver_signals(void);
/* spinlock_test.c */
extern void test_native_spinlock(void);
/* with_lwlock.c */
extern void name_locks(void);

/* trees/ */
extern void start_modules(void);
extern void start_signals(void);
extern void call_handler(pqsigfunc handler, int signal);

#endif
