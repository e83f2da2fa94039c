/*
 * The system calls on descriptors. The host keeps the files, on its simulated disk.
 */
#include "host.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAX_OPEN 8
/* The most bytes in one read or write. pg_control has so many. */
#define MAX_TRANSFER 8192

typedef struct OpenFile {
    bool is_open;
    int flags;
    size_t number;
    off_t offset;
} OpenFile;

bool has_met_a_failure;

/* A descriptor is an index into this. */
static OpenFile files[MAX_OPEN];

intptr_t result_of(intptr_t returned) {
    if (returned >= 0)
        return returned;
    errno = -returned;
    if (errno == EIO || errno == ENOSPC)
        has_met_a_failure = true;
    return -1;
}

static OpenFile *file_of(int descriptor) {
    if (descriptor < 0 || descriptor >= MAX_OPEN || !files[descriptor].is_open)
        walbuf_fail("uses file descriptor %d, which is not open", descriptor);
    return &files[descriptor];
}

static OpenFile *writable_file_of(int descriptor) {
    if ((file_of(descriptor)->flags & O_ACCMODE) == O_RDONLY)
        walbuf_fail("writes to a file that it has opened for reading");
    return file_of(descriptor);
}

static void require_in_range(off_t offset, size_t length) {
    if (offset < 0 || length > MAX_TRANSFER || offset + length > MAX_TRANSFER)
        walbuf_fail("reads or writes %zu bytes at offset %jd, where no file reaches", length,
                    (intmax_t)offset);
}

static HostLookup lookup_for(int flags) {
    if ((flags & O_CREAT) != 0)
        return (flags & O_EXCL) != 0 ? HOST_LOOKUP_CREATE_NEW : HOST_LOOKUP_CREATE;
    return (flags & O_ACCMODE) == O_RDONLY ? HOST_LOOKUP_READ : HOST_LOOKUP_WRITE;
}

int open(const char *path, int flags, ...) {
    intptr_t number = find_path(path, lookup_for(flags));

    if (number < 0)
        return -1;
    if ((flags & O_TRUNC) != 0 && host->calls.length(HERE, number) > 0 &&
        result_of(host->calls.set_length(HERE, number, 0)) < 0)
        return -1;
    for (int descriptor = 0; descriptor < MAX_OPEN; descriptor++) {
        if (!files[descriptor].is_open) {
            files[descriptor] = (OpenFile){.is_open = true, .flags = flags, .number = number};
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

int fsync(int descriptor) {
    return result_of(host->calls.sync(HERE, file_of(descriptor)->number));
}

int fdatasync(int descriptor) __attribute__((alias("fsync")));

ssize_t pwrite(int descriptor, const void *from, size_t length, off_t offset) {
    OpenFile *file = writable_file_of(descriptor);
    char held[MAX_TRANSFER];
    ssize_t written;

    require_in_range(offset, length);
    /* A wild pointer crashes here, where the host can report it, and not inside the host. */
    if (!is_modelled(from))
        from = memcpy(held, from, length);
    written = result_of(host->calls.write(HERE, file->number, offset, from, length));
    if (written >= 0 && written < length)
        has_met_a_failure = true;
    if (written > 0 && (file->flags & O_DSYNC) != 0 && fsync(descriptor) != 0)
        return -1;
    return written;
}

/* This writes only the first piece, as a short write may. */
ssize_t pwritev(int descriptor, const struct iovec *pieces, int count, off_t offset) {
    return pwrite(descriptor, pieces[0].iov_base, pieces[0].iov_len, offset);
}

ssize_t pread(int descriptor, void *to, size_t length, off_t offset) {
    uint8 held[MAX_TRANSFER];
    ssize_t got;

    require_in_range(offset, 0);
    got = host->calls.read(HERE, file_of(descriptor)->number, offset, held, Min(length, sizeof(held)));
    memcpy(to, held, got);
    return got;
}

static ssize_t advance(int descriptor, ssize_t transferred) {
    file_of(descriptor)->offset += Max(transferred, 0);
    return transferred;
}

ssize_t write(int descriptor, const void *from, size_t length) {
    return advance(descriptor, pwrite(descriptor, from, length, file_of(descriptor)->offset));
}

ssize_t read(int descriptor, void *to, size_t length) {
    /* The sleep has taken the signal already. */
    if (descriptor == SIGNAL_FD)
        return sizeof(struct signalfd_siginfo);
    return advance(descriptor, pread(descriptor, to, length, file_of(descriptor)->offset));
}

int ftruncate(int descriptor, off_t length) {
    require_in_range(length, 0);
    return result_of(host->calls.set_length(HERE, writable_file_of(descriptor)->number, length));
}

int fstat(int descriptor, struct stat *status) {
    describe_file(file_of(descriptor)->number, status);
    return 0;
}

int fcntl(int descriptor, int command, ...) {
    if (command != F_GETFL)
        unsupported("the command %d of fcntl", command);
    return file_of(descriptor)->flags;
}
