/*
 * Signals, and the death of the postmaster. A signal that has been sent arrives wherever the tree would
 * notice: before a load of a volatile flag, before a use of the backend's own latch, or in a sleep.
 */
#include "host.h"

#include <signal.h>

#include "miscadmin.h"
#include "storage/pmsignal.h"
#include "storage/procnumber.h"

/* Linux tells a process of its parent's death by the signal that the process has asked for. */
#define POSTMASTER_HAS_DIED SIGPWR

bool takes_signals;
volatile sig_atomic_t postmaster_possibly_dead;

static pqsigfunc handlers[32];

void walbuf_handle_signal(int signal, pqsigfunc handler) {
    if (signal < 1 || signal >= lengthof(handlers))
        unsupported("signal %d", signal);
    handlers[signal] = handler;
    takes_signals = true;
}

int kill(pid_t pid, int signal) {
    if (signal < 1 || signal >= lengthof(handlers))
        unsupported("signal %d", signal);
    /* This one has no handler. It only ends a sleep on a latch. */
    if (signal == SIGURG)
        host->calls.post(HERE, pid - FIRST_PID, HOST_WAKER_SIGNAL);
    else
        host->calls.send_signal(HERE, pid - FIRST_PID, signal);
    return 0;
}

void walbuf_signal(int backend, int signal) {
    kill(FIRST_PID + backend, signal);
}

bool deliver_signals(void) {
    uint32 pending;

    if (!takes_signals)
        return false;
    pending = host->calls.take_signals(HERE);
    /* Others are blocked while a handler runs. */
    takes_signals = false;
    for (int signal = 1; signal < lengthof(handlers); signal++) {
        if ((pending & (1u << signal)) != 0 && handlers[signal] != NULL)
            call_handler(handlers[signal], signal);
    }
    takes_signals = true;
    return pending != 0;
}

static void lose_postmaster(SIGNAL_ARGS) {
    postmaster_possibly_dead = true;
}

void walbuf_watch_postmaster(void) {
    walbuf_handle_signal(POSTMASTER_HAS_DIED, lose_postmaster);
}

void walbuf_die_as_postmaster(void) {
    for (int backend = 1; backend < MyProcNumber; backend++)
        walbuf_signal(backend, POSTMASTER_HAS_DIED);
}

bool PostmasterIsAliveInternal(void) {
    return !postmaster_possibly_dead;
}
