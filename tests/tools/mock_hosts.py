"""Stand-ins for ssh and the batch systems, whose hosts are all this machine. A rank finds its host in $MOCK_HOST."""

import os
from typing import Any, Optional

from support import MPIEXEC, ToolTest, Word, script

WHERE = script('echo "$PMI_RANK $MOCK_HOST"')

# As after a real login, the command gets another folder, few variables, and a shell that splits it again.
SSH = """#!/bin/sh
[ "$1" != -x ] || shift
host=$1; shift
echo "${MOCK_HOST-launcher} $host" >>"${0%/*}/logins"
case $host in
  refusing) echo "ssh: connect to host $host port 22: Connection refused" >&2; exit 255 ;;
  silent) exec sleep 100 ;;
  chatty) printf 'Welcome!\\nYou have mail.'; echo 'Authorized users only' >&2 ;;
esac
cd / && exec env -i PATH="$PATH" MOCK_HOST="$host" sh -c "$*"
"""


class MockHosts(ToolTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("mock/ssh", SSH, 0o755)

    def settings(self, env: Optional[dict[str, str]]) -> dict[str, Any]:
        return super().settings({"PATH": f"{self.folder}/mock:{os.environ['PATH']}"} | (env or {}))

    def placement(self, *flags: Word, **options: Any) -> str:
        """The host of each rank, in order."""
        ranks = dict(line.split(" ") for line in self.lines(MPIEXEC, *flags, *WHERE, **options))
        return " ".join(ranks[str(rank)] for rank in range(len(ranks)))

    def logins(self) -> list[str]:
        """Each is "FROM TO"."""
        path = self.folder / "mock/logins"
        return sorted(path.read_text().splitlines()) if path.exists() else []
