/* Small programs that are right on paper, and wrong on some processor. Each has a twin that is right. */

static struct {
    pg_atomic_uint32 flags[2], unrelated, late_comers;
    XLogRecPtr position;
} * test;

#define BEFORE UINT64CONST(0xFFFFFFF0)
#define AFTER UINT64CONST(0x100000010)

void walbuf_startup(void) {
    bool found;

    test = ShmemInitStruct("test", sizeof(*test), &found);
    test->position = BEFORE;
    WALBUF_NAME_LSN(test->position);
}

/* Each of two backends raises its flag and looks at the other's. One at least must see it raised. */
static void shake_hands(int me, bool has_barrier) {
    uint32 never = 9;

    pg_atomic_write_u32(&test->flags[me], 1);
    if (has_barrier)
        pg_memory_barrier();
    else
        pg_atomic_compare_exchange_u32(&test->unrelated, &never, 1);
    if (pg_atomic_read_u32(&test->flags[1 - me]) == 0 && pg_atomic_fetch_add_u32(&test->late_comers, 1) == 1)
        walbuf_fail("has missed a backend that has missed it");
}

static void left(void) {
    shake_hands(0, true);
}
static void right(void) {
    shake_hands(1, true);
}
static void right_with_atomic(void) {
    shake_hands(1, false);
}

static void advance(void) {
    SpinLockAcquire(&XLogCtl->info_lck);
    test->position = AFTER;
    SpinLockRelease(&XLogCtl->info_lck);
}

static void look(void) {
    XLogRecPtr seen = test->position;

    if (seen != BEFORE && seen != AFTER)
        walbuf_fail("has half of each position");
}

static void look_with_lock(void) {
    SpinLockAcquire(&XLogCtl->info_lck);
    look();
    SpinLockRelease(&XLogCtl->info_lck);
}

/* Three words of the buffer that holds no page. The middle one says that the last is there. */
#define SPARE ((uint64 *)(XLogCtl->pages + WALBUF_PAGE))

static void publish(void) {
    SPARE[2] = 7;
    pg_write_barrier();
    SPARE[1] = 1;
}

static void copy_at_once(void) {
    uint64 words[3];

    memcpy(words, SPARE, sizeof(words));
    if (words[1] == 1 && words[2] != 7)
        walbuf_fail("has the mark and not what it marks");
}

static void copy_after_mark(void) {
    if (SPARE[1] == 1) {
        pg_read_barrier();
        copy_at_once();
    }
}

#define PAIR(title, first, second)                                                                           \
    { .name = title, .about = title, .backends = {{#first, first}, {#second, second}}, .preemptions = 2 }

const WalbufScenario walbuf_scenarios[] = {
    PAIR("barrier", left, right),
    PAIR("atomic", left, right_with_atomic),
    PAIR("locked", look_with_lock, advance),
    PAIR("unlocked", look, advance),
    PAIR("two-copies", copy_after_mark, publish),
    PAIR("one-copy", copy_at_once, publish),
    {0},
};
