#!/bin/sh
# local_shell.sh HOST COMMAND...: stands in for ssh, so that one machine can play several hosts.
shift
exec sh -c "$*"
