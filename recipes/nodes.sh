#!/bin/bash
# Several nodes, with TLS. Whoever holds the key can run code on all of them, so copy it only over SSH.
#   nodes.sh key                                      once; then copy the folder $KEYS to every node
#   nodes.sh scheduler 10.0.0.1:8786                  on the first node, with its private address
#   nodes.sh worker 10.0.0.1:8786 10.0.0.2            on each GPU node, with that node's private address
#   nodes.sh tune 10.0.0.1:8786 cohort.csv --target died
set -euo pipefail
KEYS=${KEYS:-$HOME/.config/gputune/tls}

export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True
export DASK_DISTRIBUTED__COMM__TLS__CA_FILE=$KEYS/cert.pem
for role in SCHEDULER WORKER CLIENT; do
  export "DASK_DISTRIBUTED__COMM__TLS__${role}__CERT=$KEYS/cert.pem"
  export "DASK_DISTRIBUTED__COMM__TLS__${role}__KEY=$KEYS/key.pem"
done

case ${1:-} in
key)
  umask 077
  mkdir -p "$KEYS"
  if [[ -e $KEYS/key.pem ]]; then
    echo "$KEYS holds a key already." >&2
    exit 2
  fi
  openssl req -x509 -newkey rsa:3072 -nodes -days 90 -subj /CN=gputune \
    -keyout "$KEYS/key.pem" -out "$KEYS/cert.pem"
  ;;
scheduler)
  exec dask scheduler --protocol tls --host "${2%:*}" --port "${2##*:}" \
    --no-dashboard --dashboard-address 127.0.0.1:0
  ;;
worker)
  exec dask cuda worker "tls://$2" --protocol tls --host "$3" --nthreads 4 --memory-limit 0 \
    --no-dashboard --dashboard-address 127.0.0.1:0
  ;;
tune)
  exec gputune tune "${@:3}" --scheduler "tls://$2" --device cuda
  ;;
*)
  sed -n '3,6s/^# *//p' "$0" >&2
  exit 2
  ;;
esac
