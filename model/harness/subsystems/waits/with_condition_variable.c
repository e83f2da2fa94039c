/*
 * The tree's condition_variable.c. A trace leaves out what a spinlock guards, so it is told of the wait
 * lists. The host also knows a published finding by these notes.
 */
#include "storage/proclist.h"

#include "waits.h"

#define proclist_is_empty(list)                                                                              \
    (proclist_is_empty(list) ? (walbuf_note("finds nobody on the wait list of", list), true) : false)
#define proclist_push_tail_offset(list, ...)                                                                 \
    (walbuf_note("joins the wait list of", list), proclist_push_tail_offset(list, __VA_ARGS__))
#define proclist_pop_head_node_offset(list, ...)                                                             \
    (walbuf_note("takes a backend off the wait list of", list),                                              \
     proclist_pop_head_node_offset(list, __VA_ARGS__))

#include "storage/lmgr/condition_variable.c"
