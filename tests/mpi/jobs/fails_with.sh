#!/bin/sh
# Usage: fails_with.sh PATTERN COMMAND...
# The command must fail, and print one message from Weft, which matches the pattern.
pattern=$1
shift
output=$("$@" 2>&1)
status=$?
printf '%s\nexit status %s\n' "$output" "$status"
[ "$status" -ne 0 ] &&
  [ "$(printf '%s\n' "$output" | grep -c '^weft: ')" -eq 1 ] &&
  printf '%s\n' "$output" | grep -Eq "^weft: $pattern"
