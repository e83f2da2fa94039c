/*
 * The C library's functions on memory. The linker sends each call of memcpy to __wrap_memcpy, and so on.
 * The host sees a whole range as one access.
 */
#include "host.h"

extern void *__real_memmove(void *to, const void *from, size_t length);
extern void *__real_memset(void *to, int byte, size_t length);
extern int __real_memcmp(const void *left, const void *right, size_t length);

/* The most that is copied to or from shared memory at once. It is more than all the buffers. */
#define MAX_COPY 4096

/*
 * Returns the bytes that a load of the range sees. Shared memory holds them only until the host is next
 * called, so they are moved to `held`. `to` is where a copy is to put them, or NULL.
 */
static const void *load(const void *from, size_t length, const void *to, char held[MAX_COPY]) {
    if (length == 0 || !is_modelled(from)) {
        use_private(from, length, HOST_USE_READ);
        return from;
    }
    if (length > MAX_COPY)
        unsupported("a read of %zu bytes of shared memory at once", length);
    if (to == NULL || is_modelled(to))
        host->calls.access_memory(HERE, (size_t)from, length, HOST_ACCESS_LOAD, __ATOMIC_RELAXED);
    else
        host->calls.copy_out(HERE, (size_t)from, length, (size_t)to);
    return __real_memmove(held, from, length);
}

static void announce_store(void *to, size_t length) {
    if (length > 0 && is_modelled(to))
        host->calls.access_memory(HERE, (size_t)to, length, HOST_ACCESS_STORE, __ATOMIC_RELAXED);
    else
        use_private(to, length, HOST_USE_OVERWRITE);
}

void *__wrap_memmove(void *to, const void *from, size_t length) {
    char held[MAX_COPY];
    const void *bytes = load(from, length, to, held);

    /* The host has just begun to watch a copy that leaves shared memory. */
    if (is_modelled(to) || !is_modelled(from))
        announce_store(to, length);
    return __real_memmove(to, bytes, length);
}

void *__wrap_memset(void *to, int byte, size_t length) {
    announce_store(to, length);
    return __real_memset(to, byte, length);
}

int __wrap_memcmp(const void *left, const void *right, size_t length) {
    char held_left[MAX_COPY];
    char held_right[MAX_COPY];
    const void *left_bytes = load(left, length, NULL, held_left);
    const void *right_bytes = load(right, length, NULL, held_right);

    return __real_memcmp(left_bytes, right_bytes, length);
}

void *__wrap_memcpy(void *, const void *, size_t) __attribute__((alias("__wrap_memmove")));

/* Newer versions of clang call these for a copy of a structure. */
void *__tsan_memcpy(void *, const void *, size_t) __attribute__((alias("__wrap_memmove")));
void *__tsan_memmove(void *, const void *, size_t) __attribute__((alias("__wrap_memmove")));
void *__tsan_memset(void *, int, size_t) __attribute__((alias("__wrap_memset")));

/* A string in shared memory is read byte by byte. */
static unsigned char load_byte(const char *from) {
    if (is_modelled(from))
        host->calls.access_memory(HERE, (size_t)from, 1, HOST_ACCESS_LOAD, __ATOMIC_RELAXED);
    return *(const volatile char *)from;
}

size_t __wrap_strlen(const char *text) {
    size_t length = 0;

    while (load_byte(&text[length]) != '\0')
        length++;
    return length;
}

int strncmp(const char *left, const char *right, size_t most) {
    for (size_t at = 0; at < most; at++) {
        int left_byte = load_byte(&left[at]);
        int right_byte = load_byte(&right[at]);

        if (left_byte != right_byte || left_byte == '\0')
            return left_byte - right_byte;
    }
    return 0;
}

int __wrap_strcmp(const char *left, const char *right) {
    return strncmp(left, right, SIZE_MAX);
}

char *strcpy(char *to, const char *from) {
    return __wrap_memmove(to, from, __wrap_strlen(from) + 1);
}
