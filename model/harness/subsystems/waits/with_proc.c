/*
 * The few lines about processes that wake or wait, from files of which the rest cannot run.
 */
#include "waits.h"

#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "storage/procsignal.h"

/* Lets other backends reach this one with SendProcSignal. */
void join_signals(void) {
#include "join_signals.inc"
}

/* clang-format off */
void
#include "ProcWaitForSignal.inc"

void
#include "ProcSendSignal.inc"
