/*
 * ereport, Assert and formatting. A report of ERROR or worse fails the execution, unless it follows a failed
 * system call, or is a FATAL in a backend that may have been told to stop. Lesser ones are dropped.
 */
#include "host.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"

/* port.h renames these to the pg_ functions below. */
#undef snprintf
#undef vsnprintf
#undef strerror

static int backend_errno;
static int report_level;
static int report_errno;
static char report_message[300];
static const char *allowed_text;
static const char *allowed_outcome;

sigjmp_buf *PG_exception_stack;
ErrorContextCallback *error_context_stack;

int *__errno_location(void) {
    return &backend_errno;
}

/* No error is ever thrown, so PG_TRY needs no way back. */
int never_caught(void) __asm__("__sigsetjmp");
int never_caught(void) {
    return 0;
}

int pg_vsnprintf(char *to, size_t room, const char *format, va_list arguments) {
    return vsnprintf(to, room, format, arguments);
}

int pg_snprintf(char *to, size_t room, const char *format, ...) {
    va_list arguments;
    int length;

    va_start(arguments, format);
    length = vsnprintf(to, room, format, arguments);
    va_end(arguments);
    return length;
}

int pg_sprintf(char *to, const char *format, ...) {
    va_list arguments;
    int length;

    va_start(arguments, format);
    length = vsnprintf(to, INT_MAX, format, arguments);
    va_end(arguments);
    return length;
}

void ExceptionalCondition(const char *condition, const char *file, int line) {
    walbuf_fail("fails Assert(%s)", condition);
}

bool errstart(int level, const char *domain) {
    report_level = level >= ERROR && CritSectionCount > 0 ? PANIC : level;
    report_errno = errno;
    return level >= ERROR;
}

bool errstart_cold(int level, const char *domain) {
    return errstart(level, domain);
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

int errmsg(const char *format, ...) {
    char with_cause[sizeof(report_message)];
    va_list arguments;

    /* The C library would take its own errno, and not the backend's. */
    if (ends_with(format, "%m")) {
        pg_snprintf(with_cause, sizeof(with_cause), "%.*s%s", (int)strlen(format) - 2, format,
                    strerror(report_errno));
        format = with_cause;
    }
    va_start(arguments, format);
    vsnprintf(report_message, sizeof(report_message), format, arguments);
    va_end(arguments);
    return 0;
}

int errmsg_internal(const char *format, ...) __attribute__((alias("errmsg")));

void allow_error(const char *text, const char *outcome) {
    allowed_text = text;
    allowed_outcome = outcome;
}

/* A PANIC is the end of the server, and anything less that of the backend. */
static void give_up_after_failure(void) {
    if (report_level == PANIC) {
        walbuf_reach("panicked");
        host->calls.crash(HERE, false);
    }
    walbuf_reach("reported the failure");
    LWLockReleaseAll();
    walbuf_end_backend();
}

void errfinish(const char *file, int line, const char *function) {
    const char *level = report_level == PANIC ? "PANIC" : report_level == FATAL ? "FATAL" : "ERROR";

    if (report_level == ERROR && allowed_text != NULL && ends_with(report_message, allowed_text)) {
        walbuf_reach(allowed_outcome);
        walbuf_end_backend();
    }
    if (has_met_a_failure)
        give_up_after_failure();
    if (report_level == FATAL && takes_signals)
        proc_exit(1);
    walbuf_fail("reports %s: %s", level, report_message);
}
