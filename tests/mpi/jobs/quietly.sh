#!/bin/sh
# Usage: quietly.sh COMMAND...
# The command must print nothing. Its exit status is passed on.
output=$("$@" 2>&1)
status=$?
[ -z "$output" ] && exit "$status"
printf 'unexpected output:\n%s\n' "$output"
exit 1
