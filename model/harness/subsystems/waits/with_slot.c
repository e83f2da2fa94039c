/*
 * The tree's slot.c, with a physical slot that synchronized_standby_slots names, and a failover slot.
 */
#include "replication/slot.c"

#include "waits.h"

#define STANDBYS_SLOT "standby"

enum { PHYSICAL, FAILOVER, SLOTS };

void choose_slot_settings(void) {
    max_replication_slots = SLOTS;
}

void start_slots(void) {
    SyncStandbySlotsConfigData *config = palloc0(sizeof(*config) + sizeof(STANDBYS_SLOT));

    config->nslotnames = 1;
    memcpy(config->slot_names, STANDBYS_SLOT, sizeof(STANDBYS_SLOT));
    assign_synchronized_standby_slots(STANDBYS_SLOT, config);
    WALBUF_NAME_LSN(ReplicationSlotCtl->replication_slots[PHYSICAL].data.restart_lsn);
}

/* ReplicationSlotCreate has other arguments in each version. Only a backend that runs alone may call these.
 */
void create_physical_slot(XLogRecPtr restart) {
    ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[PHYSICAL];

    memcpy(NameStr(slot->data.name), STANDBYS_SLOT, sizeof(STANDBYS_SLOT));
    slot->data.restart_lsn = restart;
    CreateSlotOnDisk(slot);
    slot->in_use = true;
    ReplicationSlotsComputeRequiredLSN();
}

void create_failover_slot(void) {
    ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[FAILOVER];

    slot->in_use = true;
    slot->data.database = 1;
    slot->data.failover = true;
}

void use_physical_slot(void) {
    MyReplicationSlot = &ReplicationSlotCtl->replication_slots[PHYSICAL];
}

void use_failover_slot(void) {
    MyReplicationSlot = &ReplicationSlotCtl->replication_slots[FAILOVER];
}
