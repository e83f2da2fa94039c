/*
 * Where a server is installed, which path.c wants to know. This one is not.
 */
#define PGBINDIR ""
#define PGSHAREDIR ""
#define SYSCONFDIR ""
#define INCLUDEDIR ""
#define PKGINCLUDEDIR ""
#define INCLUDEDIRSERVER ""
#define LIBDIR ""
#define PKGLIBDIR ""
#define LOCALEDIR ""
#define DOCDIR ""
#define HTMLDIR ""
#define MANDIR ""
