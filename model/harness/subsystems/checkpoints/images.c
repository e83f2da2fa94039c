/*
 * An inserter decides on a full-page image with no lock, so it must try again if the rules have changed
 * since.
 */
#include "../wal/wal.h"

#include "access/xlog.h"
#include "access/xloginsert.h"
#include "catalog/pg_control.h"
#include "storage/bufpage.h"

/* The end of the log's first record, which is the last that has changed the page. */
#define PAGE_LSN WALBUF_PAGE_AT(1)

static void change_page_first(void) {
    walbuf_flush(walbuf_insert(WALBUF_FIRST_ROOM + 8));
}

static void set_full_page_writes(bool is_on) {
    InitXLogInsert();
    fullPageWrites = is_on;
    UpdateFullPageWrites();
}

static void turn_images_off(void) {
    change_page_first();
    set_full_page_writes(false);
}

static void turn_images_off_and_checkpoint(void) {
    turn_images_off();
    make_checkpoint();
}

static void turn_images_on(void) {
    set_full_page_writes(true);
}

/* Logs a change to an empty page, whose image is its header alone. Returns where the record starts. */
static XLogRecPtr change_page(void) {
    PGAlignedBlock page;

    memset(&page, 0, sizeof(page));
    ((PageHeader)page.data)->pd_lower = SizeOfPageHeaderData;
    ((PageHeader)page.data)->pd_upper = BLCKSZ;
    PageSetLSN(page.data, PAGE_LSN);
    become_new_inserter();
    InitXLogInsert();
    XLogBeginInsert();
    XLogRegisterBlock(0, &(RelFileLocator){1, 1, 1}, MAIN_FORKNUM, 0, page.data, REGBUF_STANDARD);
    XLogInsert(RM_HEAP_ID, 0);
    walbuf_reach(last_record_has_image ? "with an image" : "with no image");
    return ProcLastRecPtr;
}

/* `rule` starts the record from which images are needed. */
static void expect_image_after(XLogRecPtr rule, XLogRecPtr record, const char *what) {
    if (rule > PAGE_LSN && !last_record_has_image)
        walbuf_violate("full-page-image", "logs a page at 0/%X with no image, although %s at 0/%X",
                       (uint32)record, what, (uint32)rule);
}

static void change_page_beside_checkpoint(void) {
    XLogRecPtr record = change_page();

    expect_image_after(host->calls.last_record_before(HERE, record, XLOG_CHECKPOINT_REDO), record,
                       "the redo position has moved past its last change, and is");
}

static void change_page_beside_new_setting(void) {
    XLogRecPtr record = change_page();
    XLogRecPtr change = host->calls.last_record_before(HERE, record, XLOG_FPW_CHANGE);

    if (change > host->calls.last_record_before(HERE, record, XLOG_CHECKPOINT_ONLINE))
        expect_image_after(change, record, "full_page_writes is turned on");
}

static BackupState *start_backup(void) {
    BackupState *backup = palloc0(sizeof(*backup));

    InitXLogInsert();
    do_pg_backup_start("backup", true, NULL, backup, makeStringInfo());
    return backup;
}

static void leave_backup_running(void) {
    start_backup();
}

/* The first backup ends, and the second is given up. */
static void change_page_in_backup(void) {
    BackupState *backup;

    change_page();
    backup = start_backup();
    change_page_beside_checkpoint();
    do_pg_backup_stop(backup, false);
    start_backup();
    do_pg_abort_backup(0, BoolGetDatum(false));
}

EXPORT const WalbufScenario image_scenarios[] = {
    {
        .name = "checkpoint-vs-inserter",
        .about = "A checkpoint moves the redo position while a backend logs a change to a page.",
        .setup = change_page_first,
        .backends = {{"inserter", change_page_beside_checkpoint}, {"checkpointer", make_checkpoint}},
        .outcomes = {"with an image", "with no image"},
        .buffers = 8,
        .preemptions = 1,
    },
    {
        .name = "backup-vs-inserter",
        .about = "With full_page_writes off, a backup begins while a backend logs a change to a page.",
        .setup = turn_images_off,
        .backends = {{"inserter", change_page_beside_checkpoint}, {"backup", leave_backup_running}},
        .outcomes = {"with an image", "with no image"},
        .buffers = 8,
        .preemptions = 1,
    },
    {
        .name = "setting-vs-inserter",
        .about = "full_page_writes is turned on while a backend logs a change to a page.",
        .setup = turn_images_off_and_checkpoint,
        .backends = {{"inserter", change_page_beside_new_setting}, {"checkpointer", turn_images_on}},
        .outcomes = {"with an image", "with no image"},
        .buffers = 8,
        .preemptions = 2,
    },
    {
        .name = "whole-backup",
        .about = "With full_page_writes off, one backend logs a page before a backup and during it.",
        .setup = turn_images_off,
        .backends = {{"backup", change_page_in_backup}},
        .outcomes = {"with an image", "with no image"},
    },
    {0},
};
