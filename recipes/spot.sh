#!/bin/bash
# Tunes in a local folder, and keeps a copy where it outlives the node: SQLite is not safe on a mounted bucket.
#   spot.sh STORE FOLDER DATA --target COL [options]
set -euo pipefail
store=$1 folder=$2
shift 2
mkdir -p "$store" "$folder"

if [[ -e $store/ledger.sqlite && ! -e $folder/run.json ]]; then
  cp "$store/ledger.sqlite" "$store/run.json" "$folder/"
fi

# A copy of a database in use would be torn, so SQLite takes the snapshot.
keep() {
  [[ -e $folder/ledger.sqlite ]] || return 0
  python -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).backup(sqlite3.connect(sys.argv[2]))' \
    "$folder/ledger.sqlite" "$folder/.snapshot" &&
    cp "$folder/run.json" "$store/" &&
    cp "$folder/.snapshot" "$store/.ledger.partial" &&
    mv "$store/.ledger.partial" "$store/ledger.sqlite"
}

gputune tune "$@" --out "$folder" &
run=$!
trap 'kill -TERM "$run"' TERM INT
while kill -0 "$run" 2>/dev/null; do
  sleep 0.2 || true
  if ((SECONDS >= ${KEEP_EVERY:-60})); then
    keep || echo "The ledger could not be copied to $store." >&2
    SECONDS=0
  fi
done
status=0
wait "$run" || status=$?
keep
if ((status == 0)); then
  find "$folder" -mindepth 1 -maxdepth 1 ! -name '.*' ! -name 'ledger.sqlite*' -exec cp -r {} "$store/" \;
fi
exit "$status"
