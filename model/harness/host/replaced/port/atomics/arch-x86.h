/*
 * Hides the tree's header of this name, which is assembly. port/atomics.h then takes the compiler's
 * builtins, as it does on ARM, and the compiler turns those into calls of hooks.c.
 */
#define PG_HAVE_8BYTE_SINGLE_COPY_ATOMICITY

#define PG_HAVE_SPIN_DELAY
#define pg_spin_delay_impl() walbuf_spin()
