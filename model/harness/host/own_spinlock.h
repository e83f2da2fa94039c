/*
 * Includes the tree's own storage/s_lock.h, which the rest of the build has replaced. Its type is
 * OwnSpinlock.
 */
#undef S_LOCK_H
#undef S_INIT_LOCK
#undef S_LOCK
#undef S_UNLOCK
#undef SPIN_DELAY
#undef init_local_spin_delay
#undef perform_spin_delay
#undef finish_spin_delay
#define slock_t OwnSpinlock
#define s_lock own_s_lock
#define SpinDelayStatus OwnSpinDelayStatus
#define init_spin_delay own_init_spin_delay
#define perform_spin_delay own_perform_spin_delay
#define finish_spin_delay own_finish_spin_delay

/* This path leads there from src/backend, and not to the replacement. */
#include "../include/storage/s_lock.h"
