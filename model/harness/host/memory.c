/*
 * palloc and shared memory. Nothing is freed: each execution starts with empty heaps.
 */
#include "host.h"

#include "nodes/memnodes.h"
#include "storage/shmem.h"

static char *heap_next;
static char *heap_end;

/* Every context is this one. */
static MemoryContextData only_context = {.type = T_AllocSetContext};
REPLACEABLE MemoryContext CurrentMemoryContext = &only_context;
REPLACEABLE MemoryContext TopMemoryContext = &only_context;
REPLACEABLE STUB(AllocSetContextCreateInternal, (long)&only_context)

    void use_heap(int number) {
    heap_next = (char *)host->heaps + (size_t)number * WALBUF_HEAP_BYTES;
    heap_end = heap_next + WALBUF_HEAP_BYTES;
}

/* Memory is always filled, so that no execution depends on what an earlier one left. */
static void *allocate(Size size, int fill) {
    Size *block = (Size *)heap_next;
    size_t room = heap_end - heap_next;

    if (size > room || sizeof(Size) + MAXALIGN(size) > room)
        unsupported("more than %d bytes of palloc in one backend", WALBUF_HEAP_BYTES);
    heap_next += sizeof(Size) + MAXALIGN(size);
    block[0] = size;
    return memset(&block[1], fill, size);
}

void *palloc(Size size) {
    return allocate(size, 0x7F);
}

void *palloc0(Size size) {
    return allocate(size, 0);
}

void *palloc_extended(Size size, int flags) {
    return (flags & MCXT_ALLOC_ZERO) ? palloc0(size) : palloc(size);
}

void *palloc_mul(Size size, Size count) {
    return palloc(size * count);
}

void *palloc0_mul(Size size, Size count) {
    return palloc0(size * count);
}

void *MemoryContextAlloc(MemoryContext context, Size size) {
    return palloc(size);
}

void *MemoryContextAllocZero(MemoryContext context, Size size) {
    return palloc0(size);
}

void *MemoryContextAllocExtended(MemoryContext context, Size size, int flags) {
    return palloc_extended(size, flags);
}

void *malloc(size_t size) {
    return palloc(size);
}

char *pstrdup(const char *text) {
    return memcpy(palloc(strlen(text) + 1), text, strlen(text) + 1);
}

void *repalloc(void *old, Size size) {
    Size old_size = ((Size *)old)[-1];

    return memcpy(palloc(size), old, Min(size, old_size));
}

void pfree(void *memory) {}

Size add_size(Size left, Size right) {
    return left + right;
}

Size mul_size(Size left, Size right) {
    return left * right;
}

void *allocate_shared(const char *name, Size size, Size alignment) {
    size_t start = TYPEALIGN(Max(alignment, PG_CACHE_LINE_SIZE), host->shared_used);

    if (host->shared_modelled > 0)
        unsupported("a request for the shared memory \"%s\" after start-up", name);
    if (size > host->shared_capacity || start + CACHELINEALIGN(size) > host->shared_capacity)
        unsupported("more than %zu bytes of shared memory", host->shared_capacity);
    host->shared_used = start + CACHELINEALIGN(size);
    host->calls.name(HERE, (size_t)host->shared + start, size, WALBUF_NUMBER, name);
    return host->shared + start;
}

void *ShmemInitStruct(const char *name, Size size, bool *found) {
    *found = false;
    return allocate_shared(name, size, 0);
}

void *ShmemAlloc(Size size) {
    return allocate_shared("ShmemAlloc", size, 0);
}
