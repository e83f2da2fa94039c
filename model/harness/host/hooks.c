/*
 * What the tree's code calls once it is compiled with -fsanitize=thread and -fsanitize-coverage=trace-pc.
 * No sanitizer's library is linked.
 *
 * The hook of a load or a store runs just before it. So the host can put in place the value that a load is
 * to see, and finds the value of a store when it is next called.
 */
#include "host.h"

#include "miscadmin.h"
#include "storage/latch.h"

/* The start of this library. The linker defines it. */
extern const char __ehdr_start[];

void __tsan_init(void) {}

/* Runs at the start of every block. */
void __sanitizer_cov_trace_pc(void) {
    size_t offset = (const char *)__builtin_return_address(0) - __ehdr_start;

    if (host->fuel == 0)
        walbuf_violate("progress", "loops without end");
    host->fuel--;
    host->coverage[offset / 4] = 1;
}

/* Whether it could make a difference that a signal's handler runs just before this access. */
static inline bool could_notice_signal(const volatile void *address, HostAccess access) {
    if (is_modelled(address))
        return (size_t)address - (size_t)MyLatch < sizeof(Latch);
    return access == HOST_ACCESS_VOLATILE_LOAD;
}

static inline __attribute__((always_inline)) void announce(const volatile void *address, size_t length,
                                                           HostAccess access, int order) {
    if (takes_signals && could_notice_signal(address, access))
        deliver_signals();
    if (is_modelled(address))
        host->calls.access_memory(HERE, (size_t)address, length, access, order);
    else if (access == HOST_ACCESS_LOAD || access == HOST_ACCESS_VOLATILE_LOAD)
        use_private(address, length, HOST_USE_READ);
}

#define ACCESS_HOOK(name, length, access)                                                                    \
    void __tsan_##name(void *address) {                                                                      \
        announce(address, length, access, __ATOMIC_RELAXED);                                                 \
    }

#define ACCESS_HOOKS(length)                                                                                 \
    ACCESS_HOOK(read##length, length, HOST_ACCESS_LOAD)                                                      \
    ACCESS_HOOK(write##length, length, HOST_ACCESS_STORE)                                                    \
    ACCESS_HOOK(unaligned_read##length, length, HOST_ACCESS_LOAD)                                            \
    ACCESS_HOOK(unaligned_write##length, length, HOST_ACCESS_STORE)                                          \
    ACCESS_HOOK(volatile_read##length, length, HOST_ACCESS_VOLATILE_LOAD)                                    \
    ACCESS_HOOK(volatile_write##length, length, HOST_ACCESS_VOLATILE_STORE)

ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)

void __tsan_read_range(void *address, size_t length) {
    announce(address, length, HOST_ACCESS_LOAD, __ATOMIC_RELAXED);
}

void __tsan_write_range(void *address, size_t length) {
    announce(address, length, HOST_ACCESS_STORE, __ATOMIC_RELAXED);
}

void __tsan_atomic_thread_fence(int order) {
    if (host->shared_modelled > 0)
        host->calls.fence(HERE, order);
}

/* It binds only the compiler, which reorders nothing in this build. */
void __tsan_atomic_signal_fence(int order) {}

/* C11's atomic loads and stores. */
#define ATOMIC_ACCESS_HOOKS(bits)                                                                            \
    uint##bits __tsan_atomic##bits##_load(const volatile uint##bits *address, int order) {                   \
        announce(address, bits / 8, HOST_ACCESS_ATOMIC_LOAD, order);                                         \
        return *address;                                                                                     \
    }                                                                                                        \
    void __tsan_atomic##bits##_store(volatile uint##bits *address, uint##bits value, int order) {            \
        announce(address, bits / 8, HOST_ACCESS_ATOMIC_STORE, order);                                        \
        *address = value;                                                                                    \
    }

/* A read-modify-write of private memory orders nothing that another backend could notice. */
#define UPDATE_HOOK(bits, name, operation, operand, builtin)                                                 \
    uint##bits __tsan_atomic##bits##_##name(volatile uint##bits *address, uint##bits value, int order) {     \
        if (is_modelled(address))                                                                            \
            return host->calls.update(HERE, (size_t)address, bits / 8, operation, operand, 0, order, order); \
        return builtin(address, value, __ATOMIC_RELAXED);                                                    \
    }

#define COMPARE_EXCHANGE_HOOKS(bits)                                                                         \
    uint##bits __tsan_atomic##bits##_compare_exchange_val(volatile uint##bits *address, uint##bits expected, \
                                                          uint##bits value, int order, int failure_order) {  \
        if (is_modelled(address))                                                                            \
            return host->calls.update(HERE, (size_t)address, bits / 8, HOST_UPDATE_COMPARE_EXCHANGE, value,  \
                                      expected, order, failure_order);                                       \
        return __sync_val_compare_and_swap(address, expected, value);                                        \
    }                                                                                                        \
    int __tsan_atomic##bits##_compare_exchange_strong(volatile uint##bits *address, uint##bits *expected,    \
                                                      uint##bits value, int order, int failure_order) {      \
        uint##bits wanted = *expected;                                                                       \
        *expected =                                                                                          \
            __tsan_atomic##bits##_compare_exchange_val(address, wanted, value, order, failure_order);        \
        return *expected == wanted;                                                                          \
    }

#define ATOMIC_HOOKS(bits)                                                                                   \
    ATOMIC_ACCESS_HOOKS(bits)                                                                                \
    UPDATE_HOOK(bits, exchange, HOST_UPDATE_EXCHANGE, value, __atomic_exchange_n)                            \
    UPDATE_HOOK(bits, fetch_add, HOST_UPDATE_ADD, value, __atomic_fetch_add)                                 \
    UPDATE_HOOK(bits, fetch_sub, HOST_UPDATE_ADD, -value, __atomic_fetch_sub)                                \
    UPDATE_HOOK(bits, fetch_and, HOST_UPDATE_AND, value, __atomic_fetch_and)                                 \
    UPDATE_HOOK(bits, fetch_or, HOST_UPDATE_OR, value, __atomic_fetch_or)                                    \
    UPDATE_HOOK(bits, fetch_xor, HOST_UPDATE_XOR, value, __atomic_fetch_xor)                                 \
    COMPARE_EXCHANGE_HOOKS(bits)

ATOMIC_HOOKS(8)
ATOMIC_HOOKS(16)
ATOMIC_HOOKS(32)
ATOMIC_HOOKS(64)
