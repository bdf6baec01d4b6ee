"""The project's own scripts, on made-up trees and with a made-up package manager."""

import os
import sys

from support import SOURCE, Result, ToolTest


class CheckLayers(ToolTest):
    def test_each_upward_include_is_named(self) -> None:
        self.write("src/base/a.hpp", '#include <vector>\n#include "mpi/b.hpp"\n')
        self.write("src/memory/c.cpp", '#include "base/a.hpp"\n#include "../mpi/b.hpp"\n')
        self.write("src/mpi/b.hpp", '#include "base/a.hpp"\n#include <mpi.h>\n#include "launcher/d.hpp"\n')
        self.write("src/abi/e.cpp", '#include <mpi.h>\n#include "mpi/b.hpp"\n')
        self.write("src/stray/f.cpp", "")
        self.write("tools/launcher/d.hpp", '#include "base/a.hpp"\n#include "memory/generated.hpp"\n')
        result = self.run_command(sys.executable, SOURCE / "scripts/check-layers", ".")
        self.assertEqual([line.partition(": ")[0] for line in result.stderr.splitlines()],
                         ["src/base/a.hpp:2", "src/memory/c.cpp:2", "src/mpi/b.hpp:2", "src/mpi/b.hpp:3",
                          "src/stray/f.cpp", "tools/launcher/d.hpp:2"])
        self.assertEqual(result.returncode, 1)

    def test_a_transports_insides_stay_in_the_transport_layer(self) -> None:
        self.write("src/transport/port.hpp", '#include "transport/ofi/network.hpp"\n')
        self.write("src/messaging/a.hpp", '#include "transport/shm/node.hpp"\n#include "transport/ofi/network.hpp"\n')
        self.write("src/remote/b.hpp", '#include "transport/socket/links.hpp"\n#include <rdma/fabric.h>\n')
        result = self.run_command(sys.executable, SOURCE / "scripts/check-layers", ".")
        self.assertEqual([line.partition(": ")[0] for line in result.stderr.splitlines()],
                         ["src/messaging/a.hpp:2", "src/remote/b.hpp:1", "src/remote/b.hpp:2"])


class InstallPackages(ToolTest):
    def install(self, missing: str, user: int, sudo: str = "exit 1") -> Result:
        for name, body in (("dpkg-query", f'[ "$4" != "{missing}" ] && echo installed'), ("id", f"echo {user}"),
                           ("apt-get", 'echo "apt-get $*"'), ("sudo", sudo)):
            self.write(f"bin/{name}", f"#!/bin/sh\n{body}\n", 0o755)
        return self.run_command(SOURCE / "scripts/install-packages", "build", "test",
                                env={"PATH": f"{self.folder}/bin:{os.environ['PATH']}"})

    def test_nothing_missing_needs_no_rights(self) -> None:
        result = self.install("", 1000)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "", ""))

    def test_only_what_is_missing_is_installed(self) -> None:
        for result in (self.install("cmake", 0), self.install("cmake", 1000, sudo='shift; "$@"')):
            self.assertRegex(result.stdout, r"apt-get .* install -y --no-install-recommends cmake\n")

    def test_user_without_rights_is_told_what_to_ask_for(self) -> None:
        result = self.install("libhwloc-dev", 1000)
        self.assertIn("apt-get install libhwloc-dev\n", result.stderr)
        self.assertEqual(result.returncode, 1)
