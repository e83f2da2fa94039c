#!/usr/bin/env bash
# logical-stall.sh BIN [ROUNDS]: shows the logical sender's lost wake-up of docs/findings.md on a running server.
#
# BIN is the folder of initdb and postgres. The script makes a publisher and a synchronous subscriber in a
# temporary folder, with no TCP port, and removes both. gdb holds the sender at the entry of one function while a
# transaction commits, as a busy machine's scheduler could. It must be allowed to attach, as it is for root, and
# the servers then run as the user nobody.
#
# It prints how long each commit goes on waiting once the sender runs again. Exit 1 says that one waited for
# over a second.
set -euo pipefail
bin=$(realpath "${1:?usage: logical-stall.sh BIN [ROUNDS]}")
rounds=${2:-3}
work=$(mktemp -d)
cd "$work"
as_owner=()
if ((EUID == 0)); then
  chown nobody "$work"
  as_owner=(runuser -u nobody --)
fi

remove_all() {
  for cluster in subscriber publisher; do
    [[ ! -f $cluster/postmaster.pid ]] || "${as_owner[@]}" "$bin/pg_ctl" stop -s -D "$cluster" -m immediate
  done
  rm -rf "$work"
}
trap remove_all EXIT

# Each cluster has its socket in its own folder.
sql() { "$bin/psql" -XqAt -v ON_ERROR_STOP=1 -h "$work/$1" -U postgres -c "$2"; }

# await WHAT COMMAND...: waits until the command prints t.
await() {
  local deadline=$((SECONDS + 60))
  until [[ $("${@:2}") == t ]]; do
    ((SECONDS < deadline)) || { echo "Gave up waiting until $1." >&2; exit 2; }
    sleep 0.02
  done
}
exists() { [[ ! -e $1 ]] || echo t; }

for cluster in publisher subscriber; do
  "${as_owner[@]}" "$bin/initdb" --no-sync -A trust -U postgres -D "$cluster" >/dev/null
  "${as_owner[@]}" "$bin/pg_ctl" start -s -w -D "$cluster" -l "$cluster.log" \
    -o "-c listen_addresses= -k $work/$cluster -c wal_level=logical"
  sql "$cluster" "create table ticks (n int)"
done
sql publisher "create publication ticks for table ticks"
PGOPTIONS=--client_min_messages=warning sql subscriber "create subscription ticks
  connection 'host=$work/publisher user=postgres' publication ticks with (copy_data = off, synchronous_commit = on)"
sql publisher "alter system set synchronous_standby_names = ticks"
sql publisher "select pg_reload_conf()" >/dev/null
sql publisher "insert into ticks values (0)"
await "the subscriber is synchronous" sql publisher "select sync_state = 'sync' from pg_stat_replication"
sender=$(sql publisher "select pid from pg_stat_replication")

# Sets waited_ms, for a commit that comes while the sender is held at this function.
commit_while_held_at() {
  rm -f held go
  # After a commit, the subscriber's next status message is as far off as it can be.
  sql publisher "insert into ticks values (0)"
  sleep 0.3
  # SIGHUP has the idle sender go round its loop.
  gdb -batch -nx -p "$sender" -ex "handle all nostop noprint pass" -ex "tbreak $1" -ex "shell kill -HUP $sender" \
    -ex continue -ex "shell touch held; until [ -e go ] || [ ! -d '$work' ]; do sleep 0.02; done" -ex detach \
    >gdb.log 2>&1 &
  local debugger=$!
  await "gdb holds the sender" exists held
  grep -q "^Temporary breakpoint 1, " gdb.log || { cat gdb.log >&2; exit 2; }
  sql publisher "insert into ticks values (1)" &
  local committer=$!
  await "the commit is flushed" sql publisher "select count(*) = 1 from pg_stat_activity where wait_event = 'SyncRep'"
  touch go
  wait "$debugger"
  local released
  released=$(date +%s%3N)
  wait "$committer"
  waited_ms=$(($(date +%s%3N) - released))
}

"$bin/postgres" --version
status=0
for ((round = 0; round < rounds; round++)); do
  for moment in "GetFlushRecPtr:before it looks" "ConditionVariablePrepareToSleep:before it joins the list" \
    "WaitEventSetWait:after it has joined"; do
    commit_while_held_at "${moment%%:*}"
    printf 'held %-25s the commit waits %5d ms\n' "${moment#*:}:" "$waited_ms"
    ((waited_ms < 1000)) || status=1
  done
done
exit "$status"
