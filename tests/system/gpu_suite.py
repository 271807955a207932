"""`make test-gpu` on Gloo and the stand-in NVML, so that it still runs when someone has a GPU."""

import os
import sys

from tests.support.devices import DeviceTest
from tests.support.jobs import need_torch
from tests.support.product import ROOT, run

RUNS_ALONE = True


class OnGloo(DeviceTest):
    def test_every_check_runs_and_a_wrong_reading_fails_it(self):
        need_torch()
        self.use_library("libnvidia-ml.so.1", "gpus=1")
        self.use_tool(
            "nvidia-smi", {"--id=0*": "NVIDIA H100 80GB HBM3, 580.65, 81920, 61440, 30, 1980, [N/A], 16, 123456"}
        )
        environment = {**os.environ, **{name: str(value) for name, value in self.environment.items()}}
        done = run([sys.executable, "-m", "tests.gpu.suite", "--gloo"], cwd=ROOT, env=environment, timeout=500)
        failed = [line.split()[0] for line in done.stdout.splitlines() if line.endswith("  FAILED")]
        self.assertEqual((done.returncode, failed), (1, ["temperature.gpu"]), done.stdout + done.stderr)
        self.assertEqual(done.stdout.count("  ok"), 17, done.stdout)
        self.assertIn("temperature.gpu: 30 is read as 60", done.stdout)
