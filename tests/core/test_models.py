"""Checks the models of the shared-memory protocols with spin, and that each check finds a flaw that is put in."""
import subprocess
import tempfile
import unittest
from pathlib import Path

MODELS = Path(__file__).resolve().parents[2] / "src/transport/shm/models"


class Models(unittest.TestCase):
    def check(self, model, flaws, *flags):
        for flaw in (0, *flaws):
            with self.subTest(flaw=flaw), tempfile.TemporaryDirectory() as folder:
                command = ["spin", f"-DFLAW={flaw}", *flags, "-run", "-O0", "-DSAFETY", "-w20", MODELS / f"{model}.pml"]
                report = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
                self.assertIn(f"errors: {min(flaw, 1)}", report)
                self.assertNotIn("too small", report)
                if not flaw:
                    self.assertNotIn("not completed", report)

    def test_ring(self):
        self.check("channel", [1], "-DWRITERS=1", "-DPACKETS=6")

    def test_inbox(self):
        self.check("channel", [2], "-DWRITERS=2", "-DPACKETS=2")

    def test_switch_to_ring(self):
        self.check("switch_to_ring", [1, 2])

    def test_sleep_and_wake(self):
        self.check("doorbell", [1])


if __name__ == "__main__":
    unittest.main()
