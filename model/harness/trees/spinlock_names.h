/*
 * A trace calls a spinlock by the expression that takes it. SpinLockAcquire is a macro in some trees and an
 * inline function in others, inside which every lock is called `lock`. So a macro goes around either.
 */
#include "storage/spin.h"

static inline void acquire_named_spinlock(volatile slock_t *lock, const char *name) {
    walbuf_spinlock_name = name;
    SpinLockAcquire(lock);
}

#undef SpinLockAcquire
#define SpinLockAcquire(lock) acquire_named_spinlock(lock, #lock)
