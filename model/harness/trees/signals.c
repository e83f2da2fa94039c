/*
 * The function that prepares a process for waiting has moved out of latch.c, and has changed its name.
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
