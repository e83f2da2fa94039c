/*
 * The tree's WAL receiver, with no connection.
 */
#include "replication/walreceiver.c"

#include "wal.h"

void name_receiver_variables(void) {
    WALBUF_NAME_LSN(WalRcv->writtenUpto);
    WALBUF_NAME_LSN(WalRcv->flushedUpto);
}

void start_streaming(void) {
    WalRcv->walRcvState = WALRCV_STREAMING;
}

/* Only a backend that runs alone may call this. */
void set_received(XLogRecPtr upto) {
    WalRcv->flushedUpto = upto;
    WalRcv->receivedTLI = 1;
}

/* Those bytes are in their file already, which is the only place to take them from. */
void receive_again(XLogRecPtr from, XLogRecPtr upto) {
    XLogWalRcvWrite(read_from_segment(from, upto), upto - from, from, 1);
}

void flush_what_is_received(void) {
    /* A receiver that is dying sends no reply, and does all the rest. */
    XLogWalRcvFlush(true, 1);
}

XLogRecPtr process_message(const char *message, size_t length, XLogRecPtr from) {
    wal_receiver_status_interval = 0;
    LogstreamResult.Write = LogstreamResult.Flush = from;
    XLogWalRcvProcessMsg(message[0], unconstify(char *, message) + 1, length - 1, 1);
    return LogstreamResult.Write;
}
