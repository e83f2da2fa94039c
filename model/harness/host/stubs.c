/*
 * Stubs for the boundary: the files of the tree that model/src/postgres/trees/definitions.rs keeps out of the
 * build, and the C library. Nothing here may stand for code that orders memory or wakes a backend.
 *
 * A stub takes its name through the assembler, so that it needs no prototype and fits every tree.
 */
#include "host.h"

#define RETURNS(name, value)                                                                                 \
    long stub_##name(void) __asm__(#name);                                                                   \
    REPLACEABLE long stub_##name(void) {                                                                     \
        return value;                                                                                        \
    }
#define DOES_NOTHING(name) RETURNS(name, 0)

/* A variable or a structure that starts as zeros. */
#define ZEROED(name, words) REPLACEABLE long stub_##name[words] __asm__(#name);

/* Time stands still. */
RETURNS(GetCurrentTimestamp, 1)
DOES_NOTHING(TimestampDifferenceExceeds)
DOES_NOTHING(time)
ZEROED(timing_tsc_enabled, 1)
ZEROED(ticks_per_ns_scaled, 1)
REPLACEABLE bool timing_initialized = true;

/* Statistics. */
DOES_NOTHING(pgstat_prepare_io_time)
DOES_NOTHING(pgstat_count_io_op)
DOES_NOTHING(pgstat_count_io_op_n)
DOES_NOTHING(pgstat_count_io_op_time)
DOES_NOTHING(pgstat_report_wal)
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

/* There is one heap, and no memory context or resource owner. */
DOES_NOTHING(AllocSetContextCreateInternal)
ZEROED(CurrentResourceOwner, 1)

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
RETURNS(AcquireExternalFD, 1)
DOES_NOTHING(ReserveExternalFD)
DOES_NOTHING(ReleaseExternalFD)
ZEROED(ClientAuthInProgress, 1)
ZEROED(UnBlockSig, 16)
ZEROED(io_direct_flags, 1)
ZEROED(update_process_title, 1)
REPLACEABLE char *application_name = "standby";

/* Every file is there already, and so is its name. */
DOES_NOTHING(fsync_fname)

/* Nothing is attached to an injection point. */
DOES_NOTHING(InjectionPointRun)
DOES_NOTHING(InjectionPointCached)
DOES_NOTHING(InjectionPointLoad)

/* For a tree that is configured with translations. */
const char *untranslated(const char *text) __asm__("gettext");
const char *untranslated(const char *text) {
    return text;
}
