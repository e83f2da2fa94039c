/*
 * Hides the tree's header of this name, which is assembly. A spinlock is one of the checker's mutexes.
 */
#ifndef S_LOCK_H
#define S_LOCK_H

typedef unsigned char slock_t;
typedef int SpinDelayStatus;

extern void walbuf_take_spinlock(volatile void *lock);
extern void walbuf_release_spinlock(volatile void *lock);

#define S_INIT_LOCK(lock) ((void)(lock))
#define S_LOCK(lock) walbuf_take_spinlock(lock)
#define S_UNLOCK(lock) walbuf_release_spinlock(lock)
#define SPIN_DELAY() walbuf_spin()
#define init_local_spin_delay(status) ((void)(status))
#define perform_spin_delay(status) walbuf_spin()
#define finish_spin_delay(status) ((void)(status))

#endif
