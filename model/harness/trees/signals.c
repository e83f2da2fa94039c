/*
 * The function that prepares a process for waiting has moved out of latch.c, and has changed its name.
 * Handlers of signals have gained an argument.
 */
#include "host.h"

#include "storage/latch.h"

void start_signals(void) {
#if __has_include("storage/waiteventset.h")
    InitializeWaitEventSupport();
#else
    InitializeLatchSupport();
#endif
}

void call_handler(pqsigfunc handler, int signal) {
#ifdef PG_SIG_IGN
    handler(signal, &(pg_signal_info){0});
#else
    handler(signal);
#endif
}
