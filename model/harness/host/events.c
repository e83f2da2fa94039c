/*
 * The system calls under the tree's latches: epoll, the descriptor for the signal that ends a sleep, and
 * the clock.
 */
#include "host.h"

#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "storage/pmsignal.h"
#include "storage/procnumber.h"

#define MAX_SETS 4

/* What a set watches of each descriptor that is no file. No events means that it does not watch that one. */
typedef struct EpollSet {
    bool is_open;
    struct epoll_event signal;
    struct epoll_event postmaster;
    struct epoll_event socket;
} EpollSet;

bool socket_has_input;

static bool may_poll = true;
static EpollSet sets[MAX_SETS];
/* A backend's clock stands still, except while it waits for a time-out. */
static int64 clock_ms;

int clock_gettime(clockid_t clock, struct timespec *now) {
    *now = (struct timespec){.tv_sec = clock_ms / 1000, .tv_nsec = clock_ms % 1000 * 1000000};
    return 0;
}

int signalfd(int descriptor, const sigset_t *signals, int flags) {
    return SIGNAL_FD;
}

static EpollSet *set_of(int descriptor) {
    int number = descriptor - FIRST_EPOLL_FD;

    if (number < 0 || number >= MAX_SETS || !sets[number].is_open)
        walbuf_fail("uses descriptor %d, which is no set of events", descriptor);
    return &sets[number];
}

int epoll_create1(int flags) {
    for (int number = 0; number < MAX_SETS; number++) {
        if (!sets[number].is_open) {
            sets[number] = (EpollSet){.is_open = true};
            return FIRST_EPOLL_FD + number;
        }
    }
    unsupported("more than %d sets of events in one backend", MAX_SETS);
}

void close_epoll(int descriptor) {
    set_of(descriptor)->is_open = false;
}

int epoll_ctl(int descriptor, int operation, int watched, struct epoll_event *event) {
    EpollSet *set = set_of(descriptor);
    struct epoll_event wanted = operation == EPOLL_CTL_DEL ? (struct epoll_event){0} : *event;

    if (watched == SIGNAL_FD)
        set->signal = wanted;
    else if (watched == POSTMASTER_FD)
        set->postmaster = wanted;
    else if (watched == SOCKET_FD)
        set->socket = wanted;
    return 0;
}

void walbuf_forbid_time_outs(void) {
    may_poll = false;
}

static bool is_watched(struct epoll_event wanted) {
    return (wanted.events & EPOLLIN) != 0;
}

static int report_input(struct epoll_event wanted, struct epoll_event *events) {
    events[0] = (struct epoll_event){.events = EPOLLIN, .data = wanted.data};
    return 1;
}

int epoll_wait(int descriptor, struct epoll_event *events, int room, int timeout_ms) {
    EpollSet *set = set_of(descriptor);

    /* A handler can run just before the call, and must then see to it that the sleep ends. */
    deliver_signals();
    if (postmaster_possibly_dead && is_watched(set->postmaster))
        return report_input(set->postmaster, events);
    if (socket_has_input && is_watched(set->socket))
        return report_input(set->socket, events);
    if (timeout_ms == 0)
        return 0;
    if (timeout_ms > 0 && (may_poll || !is_watched(set->signal))) {
        /* A time-out that came sooner would only have the backend look again at what it has seen. */
        walbuf_spin();
        clock_ms += timeout_ms;
        return 0;
    }
    if (!is_watched(set->signal))
        unsupported("a wait with neither a latch nor a time-out");
    walbuf_reach("slept");
    if (!host->calls.await_post(HERE, MyProcNumber, HOST_WAKER_SIGNAL, timeout_ms > 0)) {
        clock_ms += timeout_ms;
        return 0;
    }
    if (deliver_signals()) {
        errno = EINTR;
        return -1;
    }
    return report_input(set->signal, events);
}
