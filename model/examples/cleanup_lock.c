/*
 * A subsystem of your own: the pins of bufmgr.c against a cleanup lock. docs/harness.md walks through it.
 *
 *     walbuf check --postgres TREE --harness model/examples/cleanup_lock.c --subsystem harness
 */
#include "storage/buf_internals.h"
#include "storage/bufmgr.h"
#include "storage/proclist.h"
#include "storage/shmem.h"
#include "utils/resowner.h"

#define THE_BUFFER 1

static const RelFileLocator relation = {.spcOid = 1, .dbOid = 1, .relNumber = 1};

/* Stubs, for what the verdict `unsupported` has named. Nothing owns a pin, and nothing counts it. */
BufferUsage pgBufferUsage;

void ResourceOwnerEnlarge(ResourceOwner owner) {}

void ResourceOwnerRemember(ResourceOwner owner, Datum value, const ResourceOwnerDesc *kind) {}

void ResourceOwnerForget(ResourceOwner owner, Datum value, const ResourceOwnerDesc *kind) {}

/* Start-up. There is one buffer, which holds block 0 of the relation. */
BufferDescPadded *BufferDescriptors;

void walbuf_settings(void) {
    NBuffers = 1;
}

void walbuf_startup(void) {
    BufferDesc *buffer;
    bool was_there;

    BufferDescriptors = ShmemInitStruct("BufferDescriptors", sizeof(BufferDescPadded), &was_there);
    buffer = GetBufferDescriptor(0);
    InitBufferTag(&buffer->tag, &relation, MAIN_FORKNUM, 0);
    buffer->state.value = BM_TAG_VALID | BM_VALID;
#ifdef BM_LOCK_MASK
    proclist_init(&buffer->lock_waiters);
#else
    LWLockInitialize(BufferDescriptorGetContentLock(buffer), LWTRANCHE_BUFFER_CONTENT);
#endif
    WALBUF_NAME(buffer->state);
}

/* Backends, which only call the tree. */
static void pin(void) {
    if (!ReadRecentBuffer(relation, MAIN_FORKNUM, 0, THE_BUFFER))
        walbuf_fail("cannot pin the buffer");
}

static void clean_up(void) {
    pin();
    LockBufferForCleanup(THE_BUFFER);
    UnlockReleaseBuffer(THE_BUFFER);
}

static void pin_and_unpin(void) {
    pin();
    ReleaseBuffer(THE_BUFFER);
}

/* Scenarios. The outcome shows that the two have met. */
const WalbufScenario walbuf_scenarios[] = {
    {
        .name = "cleanup-lock",
        .about = "A vacuum waits for the only other pin of a buffer, which is dropped.",
        .backends = {{"vacuum", clean_up}, {"scanner", pin_and_unpin}},
        .outcomes = {"slept"},
        .preemptions = 2,
    },
    {0},
};
