/*
 * Comes before every file of the build, by -include. It shrinks the WAL's pages, and has every access
 * to memory call a hook.
 */

/* c.h takes the pg_config.h beside it, so settings can only be changed afterwards. */
#include "postgres.h"

#include "interface.h"

#undef XLOG_BLCKSZ
#define XLOG_BLCKSZ WALBUF_PAGE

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

/* waits.c. A spin waits until something that the backend has read has changed. */
extern void walbuf_spin(void);
extern const char *walbuf_spinlock_name;

#include "../trees/spinlock_names.h"

/* A size in megabytes, such as wal_keep_size, counts segments. */
#include "access/xlog_internal.h"
#undef XLogMBVarToSegs
#define XLogMBVarToSegs(megabytes, segment_size) (megabytes)
#undef WalSegMinSize
#define WalSegMinSize WALBUF_SEGMENT
