/*
 * The tree's spinlock as ARM has it, which is made of the compiler's builtins.
 */
#include "host.h"

#undef __x86_64__
#define __arm__ 1
#include "own_spinlock.h"

static struct {
    volatile OwnSpinlock lock;
    int first;
    int second;
} * guarded;

EXPORT void start_spinlocks(void) {
    guarded = allocate_shared("guarded", sizeof(*guarded), 0);
    S_INIT_LOCK(&guarded->lock);
    WALBUF_NAME(guarded->lock);
    WALBUF_NAME(guarded->first);
    WALBUF_NAME(guarded->second);
}

static void count_under_the_lock(void) {
    while (TAS_SPIN(&guarded->lock)) {
        walbuf_reach("found it held");
        walbuf_spin();
    }
    if (guarded->first++ != guarded->second++)
        walbuf_violate("mutual-exclusion", "sees half of what another holder does");
    S_UNLOCK(&guarded->lock);
}

EXPORT const WalbufScenario spinlock_scenarios[] = {
    {
        .name = "spinlock",
        .about = "Three backends each change two variables under the portable spinlock of s_lock.h.",
        .backends = {{"backend A", count_under_the_lock},
                     {"backend B", count_under_the_lock},
                     {"backend C", count_under_the_lock}},
        .outcomes = {"found it held"},
        .preemptions = 2,
    },
    {0},
};
