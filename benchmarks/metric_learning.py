"""Times `rmo solve` on GMML, LMNN and ITML to one norm of the gradient: `just metric-learning`."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import h5py


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=["segment", "letters"])
    parser.add_argument("--binary", type=Path, default=Path("target/release/rmo"))
    parser.add_argument("--tolerance", default="1e-6")
    arguments = parser.parse_args()
    print("| Data | Task | Solving, s | Gradients | Whole command, s |\n|---|---|--:|--:|--:|")
    for data in arguments.data:
        for task in ("gmml", "lmnn", "itml"):
            with tempfile.TemporaryDirectory() as folder:
                out = Path(folder) / "solution.h5"
                words = ["--task", task, "--data", data, "--tolerance", arguments.tolerance]
                before = time.perf_counter()
                command = [arguments.binary, "solve", *words, "--out", out]
                subprocess.run(command, check=True, capture_output=True)
                whole = time.perf_counter() - before
                with h5py.File(out) as file:
                    assert file.attrs["converged"]
                    seconds, epochs = file.attrs["seconds"], file.attrs["epochs"]
            print(f"| `{data}` | `{task}` | {seconds:.2g} | {epochs:.0f} | {whole:.2g} |")


if __name__ == "__main__":
    main()
