"""Builds an export for a Cortex-M4F and runs it under QEMU: ``python scripts/cortex_m4/measure.py EXPORT_DIR``."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

from actionlab.deploy.compiled import CompiledController

GCC = ["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-O2"]
QEMU = ["qemu-system-arm", "-M", "mps2-an386", "-nic", "none", "-icount", "shift=0", "-display", "none", "-semihosting"]
INSTRUCTIONS_PER_TICK = REPEATS = 40


def measure(folder: Path) -> dict[str, float]:
    metadata = {entry.key: json.loads(entry.value) for entry in onnx.load(folder / "policy.onnx").metadata_props}
    sizes = {reading["name"]: reading["size"] for reading in metadata["inputs"]}
    samples = (
        np.random.default_rng(0).normal(size=(50, sum(sizes.values()))) * np.geomspace(0.01, 3, 50)[:, None]
    ).round(5)
    host, expected = CompiledController(folder, metadata), []
    for sample in samples:
        readings = dict(zip(sizes, np.split(sample, np.cumsum(list(sizes.values()))), strict=False))
        host.step(readings)
        expected.append(host.torque(readings["joint_position"], readings["joint_velocity"])[1])

    with tempfile.TemporaryDirectory() as scratch:

        def run(*words: object) -> str:
            return subprocess.check_output(list(map(str, words)), cwd=scratch, text=True, timeout=120)

        rows = ",\n".join("{" + ", ".join(map(str, sample)) + "}" for sample in samples)
        Path(scratch, "samples.h").write_text(f"static const float samples[][{samples.shape[1]}] = {{{rows}}};\n")
        source, main = (folder / "controller.c").absolute(), Path(__file__).with_name("main.c").absolute()
        run(
            *GCC,
            "--specs=rdimon.specs",
            "-Wl,--section-start=.vectors=0",
            "-I.",
            f"-I{source.parent}",
            main,
            source,
            "-lm",
        )
        table = np.loadtxt(run(*QEMU, "-kernel", "a.out").splitlines())
        run(*GCC, "--specs=nano.specs", "-nostartfiles", "-Wl,-e,controller_step", source, "-lm", "-o", "alone.elf")
        text, data, bss = map(int, run("arm-none-eabi-size", "alone.elf").splitlines()[1].split()[:3])
    return {
        "flash [bytes]": text + data,
        "RAM [bytes]": data + bss + table[:, 2].max(),
        "instructions per controller_step": INSTRUCTIONS_PER_TICK * table[:, 0].max(),
        "instructions per controller_torque": INSTRUCTIONS_PER_TICK * table[:, 1].max() / REPEATS,
        "largest torque difference [N m]": np.abs(table[:, 3:] - expected).max(),
    }


if __name__ == "__main__":
    for name, value in measure(Path(sys.argv[1])).items():
        print(f"{name:38}{value:g}")
