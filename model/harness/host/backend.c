/*
 * What the host calls: the steps of booting, and running one backend.
 *
 * All backends are this one library. The host swaps the library's data whenever another backend runs, so
 * each has its own variables, and starts with those that booting left, as after a fork.
 */
#include "host.h"

#include "miscadmin.h"

Host *host;

/* Where a backend that cannot go on returns to. */
static void *way_out[5];

EXPORT REPLACEABLE const WalbufScenario walbuf_scenarios[] = {{0}};

EXPORT REPLACEABLE void walbuf_settings(void) {}

EXPORT REPLACEABLE void walbuf_startup(void) {}

/* Runs one step of booting. */
EXPORT void walbuf_boot(Host *the_host, WalbufFunction step) {
    host = the_host;
    if (__builtin_setjmp(way_out) == 0)
        step();
}

/* The step that comes after the subsystems' settings, and before their start. */
EXPORT void walbuf_start_server(void) {
    use_heap(0);
    MaxBackends = BACKENDS;
    test_native_spinlock();
    start_modules();
    name_locks();
    start_signals();
    start_processes();
}

EXPORT void walbuf_run(int backend, WalbufFunction body) {
    if (__builtin_setjmp(way_out) != 0)
        return;
    use_heap(backend + 1);
    become_backend(backend);
    body();
}

/* The host also sends a backend here from a signal handler. */
EXPORT void walbuf_end_backend(void) {
    __builtin_longjmp(way_out, 1);
}

/* With no property, the message says what is unsupported. */
static __attribute__((noreturn, format(printf, 2, 0))) void report(const char *property, const char *format,
                                                                   va_list arguments) {
    char message[400];

    vsnprintf(message, sizeof(message), format, arguments);
    host->calls.fail(HERE, property, message);
    walbuf_end_backend();
}

void unsupported(const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    report(NULL, format, arguments);
}

void walbuf_violate(const char *property, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    report(property, format, arguments);
}

void walbuf_fail(const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    report("no-panic", format, arguments);
}

void walbuf_reach(const char *outcome) {
    host->calls.reach(HERE, outcome);
}

void walbuf_note(const char *deed, const volatile void *variable) {
    host->calls.note(HERE, deed, (size_t)variable);
}

void walbuf_name(const volatile void *start, size_t length, WalbufRole role, const char *name, int index) {
    char text[100];

    snprintf(text, sizeof(text), name, index);
    host->calls.name(HERE, (size_t)start, length, role, text);
}
