/*
 * Starts the tree's modules, in the order of the tree's own list. A *module* is a part of a server that has
 * shared memory. Those whose files are not in this build are passed over.
 */
#include "host.h"

#include "storage/shmem.h"

/* If no file of this build defines such a name, its address is NULL and it gets no trap. */
#define IF_LINKED __attribute__((weak, visibility("hidden")))

#if __has_include("storage/subsystemlist.h")

/* Each module asks for its memory in one callback, and fills it in another. */
#define PG_SHMEM_SUBSYSTEM(name) extern const ShmemCallbacks name IF_LINKED;
#include "storage/subsystemlist.h"
#undef PG_SHMEM_SUBSYSTEM

void ShmemRequestStructWithOpts(const ShmemStructOpts *options) {
    *options->ptr = allocate_shared(options->name, options->size, options->alignment);
}

void start_modules(void) {
    const ShmemCallbacks *modules[] = {
#define PG_SHMEM_SUBSYSTEM(name) &name,
#include "storage/subsystemlist.h"
    };

    for (size_t at = 0; at < lengthof(modules); at++) {
        if (modules[at] != NULL && modules[at]->request_fn != NULL)
            modules[at]->request_fn(modules[at]->opaque_arg);
    }
    for (size_t at = 0; at < lengthof(modules); at++) {
        if (modules[at] != NULL && modules[at]->init_fn != NULL)
            modules[at]->init_fn(modules[at]->opaque_arg);
    }
}

#else

/* Each module has one function. The build has listed those that ipci.c calls. */
#define MODULE(name) extern void name(void) IF_LINKED;
#include "modules.inc"
#undef MODULE

void start_modules(void) {
    void (*modules[])(void) = {
#define MODULE(name) name,
#include "modules.inc"
    };

    for (size_t at = 0; at < lengthof(modules); at++) {
        if (modules[at] != NULL)
            modules[at]();
    }
}

#endif
