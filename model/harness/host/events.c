/*
 * The system calls under the tree's latches: epoll, the signal that ends a sleep, and the clock.
 */
#include "host.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "storage/procnumber.h"

#define MAX_SETS 4

/* Of all that a set may watch, only the signal ever comes. */
typedef struct EpollSet {
    bool is_open;
    bool watches_signal;
    epoll_data_t signal_data;
} EpollSet;

static EpollSet sets[MAX_SETS];
/* A backend's clock stands still, except while it waits for a time-out. */
static int64 clock_ms;

int clock_gettime(clockid_t clock, struct timespec *now) {
    *now = (struct timespec){.tv_sec = clock_ms / 1000, .tv_nsec = clock_ms % 1000 * 1000000};
    return 0;
}

int kill(pid_t pid, int signal) {
    if (signal != SIGURG)
        unsupported("signal %d", signal);
    host->calls.post(HERE, pid - FIRST_PID, HOST_WAKER_SIGNAL);
    return 0;
}

int signalfd(int descriptor, const sigset_t *signals, int flags) {
    return SIGNAL_FD;
}

/* The sleep has taken the signal already. */
ssize_t read(int descriptor, void *to, size_t length) {
    if (descriptor != SIGNAL_FD)
        unsupported("a read of descriptor %d", descriptor);
    return sizeof(struct signalfd_siginfo);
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

    if (watched == SIGNAL_FD) {
        set->watches_signal = operation != EPOLL_CTL_DEL;
        set->signal_data = event->data;
    }
    return 0;
}

int epoll_wait(int descriptor, struct epoll_event *events, int room, int timeout_ms) {
    EpollSet *set = set_of(descriptor);

    if (timeout_ms == 0)
        return 0;
    if (timeout_ms > 0) {
        /* A time-out that came sooner would only have the backend look again at what it has seen. */
        walbuf_spin();
        clock_ms += timeout_ms;
        return 0;
    }
    if (!set->watches_signal)
        unsupported("a wait with neither a latch nor a time-out");
    host->calls.await_post(HERE, MyProcNumber, HOST_WAKER_SIGNAL);
    events[0] = (struct epoll_event){.events = EPOLLIN, .data = set->signal_data};
    return 1;
}
