# shellcheck shell=bash
# Downloads from Debian's suites, for the scripts beside this one, which source it.
#
# It uses the mirrors that this machine's apt already has, and does not touch the system's apt state.

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Prints the mirrors of Debian's own archives.
mirrors() {
  # shellcheck disable=SC2016
  apt-get indextargets --no-release-info --format '$(REPO_URI)' | sort -u | grep -E '/debian(-security)?/?$' || true
}

# from_mirror TYPE MIRROR SUITE ARGUMENT...: runs apt-get in $scratch, with that source alone.
from_mirror() {
  local apt=(
    -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch/cache" -o APT::Sandbox::User="$(id -un)"
  )
  mkdir -p "$scratch/lists/partial" "$scratch/cache"
  echo "$1 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $2 $3 main" >"$scratch/sources.list"
  apt-get "${apt[@]}" update && (cd "$scratch" && apt-get "${apt[@]}" "${@:4}")
}

# from_suite TYPE SUITE ARGUMENT...: the same with the first mirror that has it. TYPE is deb or deb-src.
from_suite() {
  local mirror
  for mirror in $(mirrors); do
    [[ $2 == *-security && $mirror != *-security* ]] && continue
    [[ $2 != *-security && $mirror == *-security* ]] && continue
    from_mirror "$1" "$mirror" "${@:2}" && return
  done
  return 1
}
