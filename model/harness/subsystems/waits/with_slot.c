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
    ReplicationSlot *physical = &ReplicationSlotCtl->replication_slots[PHYSICAL];
    ReplicationSlot *failover = &ReplicationSlotCtl->replication_slots[FAILOVER];
    SyncStandbySlotsConfigData *config = palloc0(sizeof(*config) + sizeof(STANDBYS_SLOT));

    config->nslotnames = 1;
    memcpy(config->slot_names, STANDBYS_SLOT, sizeof(STANDBYS_SLOT));
    assign_synchronized_standby_slots(STANDBYS_SLOT, config);
    physical->in_use = true;
    memcpy(NameStr(physical->data.name), STANDBYS_SLOT, sizeof(STANDBYS_SLOT));
    physical->data.restart_lsn = LOG_START;
    failover->in_use = true;
    failover->data.database = 1;
    failover->data.failover = true;
    WALBUF_NAME_LSN(physical->data.restart_lsn);
}

void use_physical_slot(void) {
    MyReplicationSlot = &ReplicationSlotCtl->replication_slots[PHYSICAL];
}

void use_failover_slot(void) {
    MyReplicationSlot = &ReplicationSlotCtl->replication_slots[FAILOVER];
}
