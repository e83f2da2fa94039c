/*
 * What the tree's code calls once it is compiled with -fsanitize=thread and -fsanitize-coverage=trace-pc.
 * No sanitizer's library is linked.
 *
 * The hook of a load or a store runs just before it. So the host can put in place the value that a load is
 * to see, and finds the value of a store when it is next called.
 */
#include "host.h"

/* The start of this library. The linker defines it. */
extern const char __ehdr_start[];

void __tsan_init(void) {}

/* Runs at the start of every block. */
void __sanitizer_cov_trace_pc(void) {
    host->coverage[((const char *)__builtin_return_address(0) - __ehdr_start) / 4] = 1;
    if (host->fuel == 0)
        stop(HOST_ENDLESS, "loops without end");
    host->fuel--;
}

#define ACCESS_HOOK(name, length, access)                                                                    \
    void __tsan_##name(void *address) {                                                                      \
        if (is_modelled(address))                                                                            \
            host->access_memory(HERE, address, length, access);                                              \
    }

#define ACCESS_HOOKS(length)                                                                                 \
    ACCESS_HOOK(read##length, length, HOST_LOAD)                                                             \
    ACCESS_HOOK(write##length, length, HOST_STORE)                                                           \
    ACCESS_HOOK(unaligned_read##length, length, HOST_LOAD)                                                   \
    ACCESS_HOOK(unaligned_write##length, length, HOST_STORE)                                                 \
    ACCESS_HOOK(volatile_read##length, length, HOST_VOLATILE_LOAD)                                           \
    ACCESS_HOOK(volatile_write##length, length, HOST_VOLATILE_STORE)

ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)

void __tsan_read_range(void *address, size_t length) {
    if (is_modelled(address))
        host->access_memory(HERE, address, length, HOST_LOAD);
}

void __tsan_write_range(void *address, size_t length) {
    if (is_modelled(address))
        host->access_memory(HERE, address, length, HOST_STORE);
}

void __tsan_atomic_thread_fence(int order) {
    if (host->shared_modelled > 0)
        host->fence(HERE, order);
}

/* It binds only the compiler, which reorders nothing in this build. */
void __tsan_atomic_signal_fence(int order) {}

/* A read-modify-write of private memory is still a barrier. */
#define UPDATE_HOOK(bits, name, operation, operand, builtin)                                                 \
    uint##bits __tsan_atomic##bits##_##name(volatile uint##bits *address, uint##bits value, int order) {     \
        if (is_modelled(address))                                                                            \
            return host->update(HERE, address, bits / 8, operation, operand, 0, order);                      \
        __tsan_atomic_thread_fence(order);                                                                   \
        return builtin(address, value, __ATOMIC_RELAXED);                                                    \
    }

#define COMPARE_EXCHANGE_HOOKS(bits)                                                                         \
    uint##bits __tsan_atomic##bits##_compare_exchange_val(volatile uint##bits *address, uint##bits expected, \
                                                          uint##bits value, int order, int failure_order) {  \
        if (is_modelled(address))                                                                            \
            return host->update(HERE, address, bits / 8, HOST_COMPARE_EXCHANGE, value, expected, order);     \
        __tsan_atomic_thread_fence(order);                                                                   \
        return __sync_val_compare_and_swap(address, expected, value);                                        \
    }                                                                                                        \
    int __tsan_atomic##bits##_compare_exchange_strong(volatile uint##bits *address, uint##bits *expected,    \
                                                      uint##bits value, int order, int failure_order) {      \
        uint##bits wanted = *expected;                                                                       \
        *expected =                                                                                          \
            __tsan_atomic##bits##_compare_exchange_val(address, wanted, value, order, failure_order);        \
        return *expected == wanted;                                                                          \
    }

#define UPDATE_HOOKS(bits)                                                                                   \
    UPDATE_HOOK(bits, exchange, HOST_EXCHANGE, value, __atomic_exchange_n)                                   \
    UPDATE_HOOK(bits, fetch_add, HOST_ADD, value, __atomic_fetch_add)                                        \
    UPDATE_HOOK(bits, fetch_sub, HOST_ADD, -value, __atomic_fetch_sub)                                       \
    UPDATE_HOOK(bits, fetch_and, HOST_AND, value, __atomic_fetch_and)                                        \
    UPDATE_HOOK(bits, fetch_or, HOST_OR, value, __atomic_fetch_or)                                           \
    UPDATE_HOOK(bits, fetch_xor, HOST_XOR, value, __atomic_fetch_xor)                                        \
    COMPARE_EXCHANGE_HOOKS(bits)

UPDATE_HOOKS(8)
UPDATE_HOOKS(16)
UPDATE_HOOKS(32)
UPDATE_HOOKS(64)
