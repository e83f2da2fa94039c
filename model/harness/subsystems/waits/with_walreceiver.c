/*
 * The tree's WAL receiver, as a waker. It is given the log's second record.
 */
#include "replication/walreceiver.c"

#include "waits.h"

void name_receiver_variables(void) {
    WALBUF_NAME_LSN(WalRcv->writtenUpto);
    WALBUF_NAME_LSN(WalRcv->flushedUpto);
}

void start_streaming(void) {
    WalRcv->walRcvState = WALRCV_STREAMING;
}

/* Those bytes are in the file already, which is the only place to take them from. */
void receive_second(void) {
    char bytes[SECOND_END - FIRST_END];

    host->calls.read_file(HERE, FIRST_END, (uint8 *)bytes, sizeof(bytes));
    XLogWalRcvWrite(bytes, sizeof(bytes), FIRST_END, 1);
}

void receive_and_flush(void) {
    receive_second();
    /* A receiver that is dying sends no reply, and does all the rest. */
    XLogWalRcvFlush(true, 1);
}

/* What the startup process does when it goes on to another timeline. */
void restart_streaming(void) {
    RequestXLogStreaming(2, FIRST_END, NULL, NULL, false);
}
