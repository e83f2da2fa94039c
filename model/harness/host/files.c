/*
 * The system calls on segment files. The host keeps their bytes. Every segment exists from the start, full
 * of zeros, and no call fails.
 */
#include "host.h"

#include <fcntl.h>
#include <unistd.h>

#include "access/xlog_internal.h"
#include "storage/fd.h"

#define MAX_OPEN 8

typedef struct OpenFile {
    bool is_open;
    bool syncs_each_write;
    XLogSegNo segment;
} OpenFile;

/* A descriptor is an index into this. */
static OpenFile files[MAX_OPEN];

static XLogSegNo segment_named(const char *path) {
    for (XLogSegNo segment = 1; segment < WALBUF_SEGMENTS; segment++) {
        char expected[] = XLOGDIR "/00000001000000000000000?";

        expected[sizeof(expected) - 2] = "0123456789ABCDEF"[segment];
        if (strcmp(path, expected) == 0)
            return segment;
    }
    unsupported("the file %s, which is not one of the first %d segments of timeline 1", path,
                WALBUF_SEGMENTS - 1);
}

static OpenFile *file_of(int descriptor) {
    if (descriptor < 0 || descriptor >= MAX_OPEN || !files[descriptor].is_open)
        walbuf_fail("uses file descriptor %d, which is not open", descriptor);
    return &files[descriptor];
}

static uint64 position_in(const OpenFile *file, off_t offset, size_t length) {
    if (offset < 0 || length > WALBUF_SEGMENT || offset + length > WALBUF_SEGMENT)
        walbuf_fail("reads or writes beyond the end of a segment");
    return file->segment * WALBUF_SEGMENT + offset;
}

int BasicOpenFile(const char *path, int flags) {
    for (int descriptor = 0; descriptor < MAX_OPEN; descriptor++) {
        if (!files[descriptor].is_open) {
            files[descriptor] = (OpenFile){true, (flags & O_DSYNC) != 0, segment_named(path)};
            if ((flags & O_ACCMODE) == O_RDONLY)
                host->calls.open_to_read(HERE, files[descriptor].segment);
            return descriptor;
        }
    }
    unsupported("more than %d open files in one backend", MAX_OPEN);
}

int close(int descriptor) {
    if (descriptor >= FIRST_EPOLL_FD)
        close_epoll(descriptor);
    else
        file_of(descriptor)->is_open = false;
    return 0;
}

ssize_t pwrite(int descriptor, const void *from, size_t length, off_t offset) {
    OpenFile *file = file_of(descriptor);
    uint64 position = position_in(file, offset, length);
    char held[WALBUF_SEGMENT];

    /* A wild pointer crashes here, where the host can report it, and not inside the host. */
    if (!is_modelled(from))
        from = memcpy(held, from, length);
    host->calls.write_file(HERE, position, (const uint8 *)from, length);
    if (file->syncs_each_write)
        host->calls.sync_file(HERE, file->segment);
    return length;
}

ssize_t pread(int descriptor, void *to, size_t length, off_t offset) {
    uint8 held[WALBUF_SEGMENT];

    host->calls.read_file(HERE, position_in(file_of(descriptor), offset, length), held, length);
    memcpy(to, held, length);
    return length;
}

int pg_fdatasync(int descriptor) {
    host->calls.sync_file(HERE, file_of(descriptor)->segment);
    return 0;
}

int pg_fsync(int descriptor) __attribute__((alias("pg_fdatasync")));
int pg_fsync_no_writethrough(int descriptor) __attribute__((alias("pg_fdatasync")));
