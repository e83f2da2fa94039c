/*
 * The rest of a server, which does nothing. A stub takes its name through the assembler, so that it needs
 * no prototype and fits every version. Whatever is neither here nor in the tree's files is unsupported.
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

/* Statistics. */
DOES_NOTHING(pgstat_prepare_io_time)
DOES_NOTHING(pgstat_count_io_op)
DOES_NOTHING(pgstat_count_io_op_n)
DOES_NOTHING(pgstat_count_io_op_time)
DOES_NOTHING(pgstat_report_wal)
ZEROED(pgWalUsage, 16)
ZEROED(PendingWalStats, 16)
ZEROED(pgstat_report_fixed, 1)
static uint32 wait_event;
uint32 *my_wait_event_info = &wait_event;

/* The parts of an error report that are not its message. */
DOES_NOTHING(errcode)
DOES_NOTHING(errcode_for_file_access)
DOES_NOTHING(errdetail)
DOES_NOTHING(errdetail_internal)
DOES_NOTHING(errhint)

/* Wake-ups: see waits.c. */
DOES_NOTHING(SetLatch)
DOES_NOTHING(ResetLatch)
DOES_NOTHING(ModifyWaitEvent)
DOES_NOTHING(ConditionVariableInit)
DOES_NOTHING(ConditionVariablePrepareToSleep)
DOES_NOTHING(ConditionVariableCancelSleep)
DOES_NOTHING(ConditionVariableSignal)
DOES_NOTHING(ConditionVariableBroadcast)
ZEROED(FeBeWaitSet, 1)

/* There is one timeline. */
DOES_NOTHING(readTimeLineHistory)
RETURNS(tliOfPointInHistory, 1)
DOES_NOTHING(tliSwitchPoint)
DOES_NOTHING(list_free_deep)

/* A standby sends no replies. */
DOES_NOTHING(pq_startmsgread)
DOES_NOTHING(pq_getbyte_if_available)
DOES_NOTHING(pq_endmsgread)

/* No signal arrives, and no setting is on. */
ZEROED(ConfigReloadPending, 1)
ZEROED(ShutdownRequestPending, 1)
ZEROED(WalWriterDelay, 1)
ZEROED(WalWriterFlushAfter, 1)
ZEROED(io_direct_flags, 1)
ZEROED(update_process_title, 1)

/* Bookkeeping of other modules. */
DOES_NOTHING(MarkCurrentTransactionIdLoggedIfAny)
DOES_NOTHING(ReserveExternalFD)
DOES_NOTHING(ReleaseExternalFD)
DOES_NOTHING(InjectionPointRun)
DOES_NOTHING(InjectionPointCached)
DOES_NOTHING(InjectionPointLoad)
ZEROED(MyProc, 1)
ZEROED(ProcGlobal, 1)

/* For a tree that is configured with translations. */
const char *untranslated(const char *text) __asm__("gettext");
const char *untranslated(const char *text) {
    return text;
}
