#!/bin/sh
# Usage: with_tiny_dev_shm.sh COMMAND...
# Runs the command with a 64 KiB /dev/shm of its own. Skips where no mount namespace can be made.
shrink='mount -t tmpfs -o size=64k tmpfs /dev/shm'
unshare --map-root-user --mount sh -c "$shrink" || exit 77
exec unshare --map-root-user --mount sh -c "$shrink"' && exec "$@"' sh "$@"
