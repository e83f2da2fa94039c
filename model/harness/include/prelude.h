/*
 * Comes before every file of the build, by -include. It shrinks the WAL's pages, and routes what
 * PostgreSQL does in assembly to the checker.
 */

/* c.h takes the pg_config.h beside it, so settings can only be changed afterwards. */
#include "postgres.h"

#undef XLOG_BLCKSZ
#define XLOG_BLCKSZ 64

/* MemSet calls memset, as it does for a page of the real size. */
#undef MEMSET_LOOP_LIMIT
#define MEMSET_LOOP_LIMIT 0

/* The portable CRC needs no probing of the processor. */
#undef USE_SSE42_CRC32C
#undef USE_SSE42_CRC32C_WITH_RUNTIME_CHECK
#undef USE_AVX512_CRC32C_WITH_RUNTIME_CHECK

/* A function keeps its own frame, and so its name in traces. */
#undef pg_always_inline
#undef pg_attribute_always_inline
#define pg_always_inline inline
#define pg_attribute_always_inline inline

/* A compiler expands these in place, and calls no hook. */
#define __builtin_memcpy memcpy
#define __builtin_memmove memmove
#define __builtin_memset memset
#define __builtin_memcmp memcmp

/* No function is exempt from the hooks. */
#define no_sanitize(...) unused
#define no_sanitize_thread unused
#define disable_sanitizer_instrumentation unused

/* In place of storage/s_lock.h: a spinlock is one of the checker's mutexes. */
#define S_LOCK_H
typedef unsigned char slock_t;
typedef int SpinDelayStatus;
extern void walbuf_take_spinlock(volatile slock_t *lock, const char *name);
extern void walbuf_release_spinlock(volatile slock_t *lock);
extern void walbuf_wait(void);
#define S_INIT_LOCK(lock) ((void)(lock))
#define S_LOCK(lock) walbuf_take_spinlock(lock, #lock)
#define S_UNLOCK(lock) walbuf_release_spinlock(lock)
#define SPIN_DELAY() walbuf_wait()
#define init_local_spin_delay(status) ((void)(status))
#define perform_spin_delay(status) walbuf_wait()
#define finish_spin_delay(status) ((void)(status))
