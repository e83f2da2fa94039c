/* A --harness file with two callers of WALReadFromBuffers that PostgreSQL does not have. Both fail. */

static void fill_two_pages(void) {
    walbuf_flush(walbuf_insert(WALBUF_FIRST_ROOM + WALBUF_ROOM));
}

static void insert_a_page(void) {
    walbuf_insert(WALBUF_ROOM);
}

static void commit_a_page(void) {
    walbuf_flush(walbuf_insert(WALBUF_ROOM));
}

static void await_the_page(void) {
    if (GetXLogInsertRecPtr() > WALBUF_PAGE_AT(3))
        WaitXLogInsertionsToFinish(WALBUF_PAGE_AT(3));
}

static void read_up_to(XLogRecPtr bound) {
    walbuf_read_files(walbuf_read_buffers(WALBUF_PAGE_AT(2), bound), bound);
}

static void read_up_to_written(void) {
    read_up_to(GetXLogWriteRecPtr());
}

static void read_up_to_inserted(void) {
    read_up_to(pg_atomic_read_u64(&XLogCtl->logInsertResult));
}

const WalbufScenario walbuf_scenarios[] = {
    {
        .name = "read-up-to-written",
        .about = "A reader takes GetXLogWriteRecPtr() as its bound.",
        .setup = fill_two_pages,
        .backends = {{"reader", read_up_to_written}, {"committer", commit_a_page}},
        .outcomes = {"hit"},
        .preemptions = 1,
    },
    {
        .name = "read-inserted-or-file",
        .about = "A reader takes a plain load of logInsertResult as its bound, and reads the file on a miss.",
        .setup = fill_two_pages,
        .backends = {{"reader", read_up_to_inserted},
                     {"inserter", insert_a_page},
                     {"awaiter", await_the_page}},
        .outcomes = {"hit"},
        .preemptions = 1,
    },
    {0},
};
