/* A --harness file with a stub and a start-up line. It may use xlog.c's static variables. */

void walbuf_startup(void) {
    XLogCtl->replicationSlotMinLSN = 42;
}

int count_buffer_hit(void) {
    return XLogCtl->replicationSlotMinLSN;
}
