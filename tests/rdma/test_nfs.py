"""Files on the kernel's NFS server, from two of the kernel's clients."""

import os
import subprocess

from support import MPIEXEC, TREE, ToolTest

# The exported file system's small inodes keep whole seconds, so a client cannot tell from a time stamp that a file has
# changed. A client is a network namespace and a host name.
SET_UP = r"""
export PATH=$RDMA_VM_NFS/usr/sbin:$RDMA_VM_NFS/sbin:/usr/sbin:/sbin:$PATH
export LD_LIBRARY_PATH=$RDMA_VM_NFS/usr/lib/x86_64-linux-gnu:$RDMA_VM_NFS/lib/x86_64-linux-gnu
cp "$RDMA_VM_NFS"/etc/{netconfig,protocols,rpc,services} /etc
echo '_rpc:x:64000:65534::/run/rpcbind:/bin/false' >>/etc/passwd
mkdir -p /run/rpcbind /run/nfs/export /var/lib/nfs/v4recovery
touch /var/lib/nfs/{etab,rmtab}

truncate -s 32M /run/nfs/disk
mkfs.ext4 -q -I 128 -O ^has_journal /run/nfs/disk >/dev/null
modprobe -a loop nfsd
mount -o loop /run/nfs/disk /run/nfs/export
mount -t nfsd none /proc/fs/nfsd
rpcbind
exportfs -i -o rw,no_root_squash,no_subtree_check,fsid=0 '*:/run/nfs/export'
rpc.mountd
rpc.nfsd 4
echo Y >/proc/fs/nfsd/v4_end_grace

for client in 0 1; do
  server=203.0.113.$((4 * client + 1))
  ip netns add client$client
  ip link add nfs$client type veth peer name wire netns client$client
  ip address add $server/30 dev nfs$client
  ip link set nfs$client up
  mkdir -p /run/nfs/{3,4.2}/$client
  nsenter --net=/run/netns/client$client unshare --uts sh -ec "
    echo client$client >/proc/sys/kernel/hostname
    ip address add 203.0.113.$((4 * client + 2))/30 dev wire
    ip link set wire up
    mount.nfs $server:/run/nfs/export /run/nfs/3/$client -o vers=3,nolock,proto=tcp,retry=0
    mount.nfs $server:/ /run/nfs/4.2/$client -o vers=4.2,retry=0"
done
"""

TEAR_DOWN = """
umount /run/nfs/{3,4.2}/*
echo 0 >/proc/fs/nfsd/threads
for client in 0 1; do
  ip link delete nfs$client
  ip netns delete client$client
done
"""


def run_script(script: str) -> None:
    subprocess.run(["bash", "-ec", script], check=True, timeout=300)


class WithNfs(ToolTest):
    @classmethod
    def setUpClass(cls) -> None:
        assert os.uname().nodename == "rdma-vm", "this test changes the system, and is for tests/rdma/run alone"
        run_script(SET_UP)
        cls.addClassCleanup(run_script, TEAR_DOWN)

    def passes(self, *folders: str) -> None:
        """Starts a rank in each folder."""
        program = [TREE / "tests/bin/files_mpi", "--gtest_filter=Nfs.*"]
        ranks = [word for folder in folders for word in (":", "-n", "1", "-wdir", f"/run/nfs/{folder}", *program)]
        result = self.run_command(MPIEXEC, *ranks[1:], timeout=600)
        self.assertEqual(result.returncode, 0, result.stderr)


class Nfs(WithNfs):
    def test_version_3(self) -> None:
        self.passes("3/0", "3/1")

    def test_version_4(self) -> None:
        self.passes("4.2/0", "4.2/1")

    def test_ranks_that_share_a_client(self) -> None:
        self.passes("3/0", "3/0")

    def test_two_ranks_on_one_client_and_one_on_another(self) -> None:
        self.passes("4.2/0", "4.2/0", "3/1")
