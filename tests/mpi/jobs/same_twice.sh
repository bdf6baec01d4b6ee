#!/bin/sh
# Usage: same_twice.sh COMMAND...
# The command must succeed twice, and print the same both times.
first=$("$@") && second=$("$@") || exit 1
printf 'first run:  %s\nsecond run: %s\n' "$first" "$second"
[ -n "$first" ] && [ "$first" = "$second" ]
