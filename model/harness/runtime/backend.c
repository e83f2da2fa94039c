/*
 * What the host calls: booting, and running one backend.
 *
 * All backends are this one library. The host swaps the library's data whenever another backend runs, so
 * each has its own variables, and starts with those that booting left, as after a fork.
 */
#include "host.h"

#include "access/xlog.h"

Host *host;

/* Where a backend that cannot go on returns to. */
static void *way_out[5];

REPLACEABLE const WalbufScenario walbuf_scenarios[] = {{0}};

REPLACEABLE void walbuf_startup(void) {}

/* The scenario of this number, or NULL after the last. */
EXPORT const WalbufScenario *walbuf_scenario(size_t number) {
    const WalbufScenario *lists[] = {protocol_scenarios, reader_scenarios, large_scenarios, walbuf_scenarios};

    for (size_t list = 0; list < lengthof(lists); list++) {
        for (const WalbufScenario *scenario = lists[list]; scenario->name != NULL; scenario++) {
            if (number-- == 0)
                return scenario;
        }
    }
    return NULL;
}

/* The postmaster and the startup process. */
EXPORT void walbuf_boot(Host *the_host, int buffers) {
    host = the_host;
    if (__builtin_setjmp(way_out) != 0)
        return;
    use_heap(0);
    boot_locks();
    boot_wal(buffers);
    boot_senders();
    walbuf_startup();
}

EXPORT void walbuf_run(int backend, void (*body)(void)) {
    if (__builtin_setjmp(way_out) != 0)
        return;
    use_heap(backend + 1);
    become_backend(backend);
    body();
}

/* Runs after the scenario's backends, so that the host can compare the files with the whole log. */
EXPORT void walbuf_flush_all(void) {
    XLogRecPtr next = GetXLogInsertRecPtr();
    uint64 header = next % WALBUF_SEGMENT < WALBUF_PAGE ? 40 : 24;

    /* At a page's edge the next record starts after a header that does not exist yet. */
    walbuf_flush(next % WALBUF_PAGE == header ? next - header : next);
}

/* The host also sends a backend here from a signal handler. */
EXPORT void walbuf_end_backend(void) {
    __builtin_longjmp(way_out, 1);
}

static __attribute__((noreturn, format(printf, 2, 0))) void report(HostFailure failure, const char *format,
                                                                   va_list arguments) {
    char message[400];

    vsnprintf(message, sizeof(message), format, arguments);
    host->fail(HERE, failure, message);
    walbuf_end_backend();
}

void stop(HostFailure failure, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    report(failure, format, arguments);
}

void walbuf_fail(const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    report(HOST_ERROR, format, arguments);
}

void walbuf_reach(const char *outcome) {
    host->reach(HERE, outcome);
}

void walbuf_name(const volatile void *start, size_t length, WalbufRole role, const char *name, int index) {
    char text[100];

    snprintf(text, sizeof(text), name, index);
    host->name(HERE, start, length, role, text);
}
