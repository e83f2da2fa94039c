/*
 * Part of the self-test. This file is compiled like the tree's, and makes one access of each kind. The host
 * must be told of all of them, in this order: see model/src/postgres/self_test.rs.
 */
#include "host.h"
#include "port/atomics.h"

typedef struct Triple {
    uint64 words[3];
} Triple;

typedef struct Probed {
    uint64 plain;
    pg_atomic_uint64 atomic;
    Triple triple;
} Probed;

/* The host gives it the start of shared memory, and restores that afterwards. */
EXPORT void walbuf_probe(void) {
    Probed *shared = (Probed *)host->shared;
    Triple copy;

    host->shared_modelled = host->shared_used;
    /* Unless told otherwise, clang leaves out the hook of a load that a store follows. */
    shared->plain += 1;
    pg_atomic_read_u64(&shared->atomic);
    pg_atomic_write_u64(&shared->atomic, 1);
    pg_atomic_fetch_add_u64(&shared->atomic, 1);
    pg_read_barrier();
    pg_write_barrier();
    pg_memory_barrier();
    copy = shared->triple;
    memcpy(&shared->triple, &copy, sizeof(copy));
}
