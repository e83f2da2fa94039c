/*
 * Stubs for the boundary: the files of the tree that model/src/postgres/trees/definitions.rs keeps out of the
 * build, and the C library. Nothing here may stand for code that orders memory or wakes a backend.
 */
#include "host.h"

#define RETURNS(name, value) REPLACEABLE STUB(name, value)
#define DOES_NOTHING(name) RETURNS(name, 0)

/* A variable or a structure that starts as zeros. */
#define ZEROED(name, words) REPLACEABLE long stub_##name[words] __asm__(#name);

/* Time stands still. */
RETURNS(GetCurrentTimestamp, 1)
DOES_NOTHING(TimestampDifferenceExceeds)
DOES_NOTHING(TimestampDifference)
DOES_NOTHING(TimestampDifferenceMilliseconds)
DOES_NOTHING(time)
DOES_NOTHING(pg_rusage_init)
ZEROED(timing_tsc_enabled, 1)
ZEROED(ticks_per_ns_scaled, 1)
REPLACEABLE bool timing_initialized = true;

/* Statistics. */
DOES_NOTHING(pgstat_prepare_io_time)
DOES_NOTHING(pgstat_count_io_op)
DOES_NOTHING(pgstat_count_io_op_n)
DOES_NOTHING(pgstat_count_io_op_time)
DOES_NOTHING(pgstat_report_wal)
DOES_NOTHING(pgstat_discard_stats)
DOES_NOTHING(pgstat_restore_stats)
ZEROED(PendingCheckpointerStats, 16)
ZEROED(pgWalUsage, 16)
ZEROED(PendingWalStats, 16)
ZEROED(pgstat_report_fixed, 1)
ZEROED(pgStatSessionEndCause, 1)
static uint32 wait_event;
uint32 *my_wait_event_info = &wait_event;

/* The parts of an error report that are not its message. */
DOES_NOTHING(errcode)
DOES_NOTHING(errcode_for_file_access)
DOES_NOTHING(errdetail)
DOES_NOTHING(errdetail_internal)
DOES_NOTHING(errdetail_log)
DOES_NOTHING(errhint)
DOES_NOTHING(errcontext_msg)
DOES_NOTHING(set_errcontext_domain)
DOES_NOTHING(message_level_is_interesting)

/* Nothing is freed, and there is no resource owner. */
ZEROED(CurrentResourceOwner, 1)
REPLACEABLE void *AuxProcessResourceOwner = &AuxProcessResourceOwner;
DOES_NOTHING(MemoryContextSetIdentifier)
DOES_NOTHING(MemoryContextDelete)

/* The standby's messages are whole. */
DOES_NOTHING(pq_startmsgread)
DOES_NOTHING(pq_endmsgread)

/* Processes, their signals and their descriptors. */
DOES_NOTHING(atexit)
DOES_NOTHING(dsm_backend_shutdown)
DOES_NOTHING(LockErrorCleanup)
DOES_NOTHING(SendPostmasterSignal)
DOES_NOTHING(set_ps_display_with_len)
DOES_NOTHING(sigaddset)
DOES_NOTHING(sigemptyset)
DOES_NOTHING(RegisterTimeout)
ZEROED(ClientAuthInProgress, 1)
ZEROED(UnBlockSig, 16)
ZEROED(update_process_title, 1)
REPLACEABLE char *application_name = "standby";

/* The secret in pg_control stays as it is. */
RETURNS(pg_strong_random, true)

/* Advice to the kernel promises nothing. */
DOES_NOTHING(posix_fadvise)
DOES_NOTHING(sync_file_range)

/* Settings are the variables themselves. */
DOES_NOTHING(SetConfigOption)
RETURNS(GetConfigOption, (long)"")

/* Nothing is attached to an injection point. */
DOES_NOTHING(InjectionPointRun)
DOES_NOTHING(InjectionPointCached)
DOES_NOTHING(InjectionPointLoad)

/* The library is not linked with that of mathematics. */
double ceil(double number) {
    double whole = (int64)number;

    return whole < number ? whole + 1 : whole;
}

/* For a tree that is configured with translations. */
const char *untranslated(const char *text) __asm__("gettext");
const char *untranslated(const char *text) {
    return text;
}
