#!/bin/sh
# local_shell.sh HOST COMMAND...: stands in for ssh, so that one machine can play several hosts.
# As with ssh, no process stays in between whose end would go unnoticed.
shift
exec sh -c "exec $*"
