"""Counts the gate's false alarms on identical builds, and its catches of a 30% slowdown.

Every comparison has a baseline of its own. It is recorded on an idle machine, and the two reruns
are made once idle and once while another process keeps a core busy.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BUILDS = {"same": Path("target/release/rmo"), "slowed": Path("target/release/examples/slowed")}


def run(program: Path, *words: str | Path) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([program, *words], capture_output=True, text=True, check=False)
    if done.returncode > 1:
        raise SystemExit(done.stderr)
    return done


@contextmanager
def other_core(load: str) -> Iterator[None]:
    hog = subprocess.Popen([sys.executable, "-c", "while True: pass" if load == "busy" else ""])
    try:
        yield
    finally:
        hog.kill()
        hog.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comparisons", type=int, default=20)
    parser.add_argument("--job", default="--task clustering --optimizers paper --repeats 5")
    args = parser.parse_args()
    alarms: Counter[tuple[str, str]] = Counter()
    for _ in range(args.comparisons):
        with tempfile.TemporaryDirectory() as folder:
            baseline = Path(folder, "baseline")
            run(BUILDS["same"], "bench", *args.job.split(), "--out", baseline)
            for load in ("idle", "busy"):
                for build, program in BUILDS.items():
                    current = Path(folder, f"{load}-{build}")
                    with other_core(load):
                        run(program, "bench", "--baseline", baseline, "--out", current)
                    verdict = run(BUILDS["same"], "compare", baseline, current, "--format", "json")
                    rows = json.loads(verdict.stdout)["rows"]
                    caught = any(r["optimizer"] == "rsgd" and "time" in r["worse"] for r in rows)
                    alarms[load, build] += verdict.returncode if build == "same" else caught
    print("| Other core | False alarms | Slowdowns caught |\n|---|--:|--:|")
    for load in ("idle", "busy"):
        counts = (f"{alarms[load, build]} of {args.comparisons}" for build in BUILDS)
        print(f"| {load} | {' | '.join(counts)} |")


if __name__ == "__main__":
    main()
