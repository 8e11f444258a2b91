"""How often the time gate is right: on unchanged code, and with steps planted slower.

    python -m benchmarks.gate_trials [--unchanged 40] [--slower 20] [--load]

Each trial is the real command, on three small cases, in a scratch git repository.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
SWEEP = ["optimizer=mine.Descent,mine.Average,mine.Memory", "dataset=synthetic", "dataset.conditioning=10"]
MODULE = """\
from time import thread_time

from optimizers import GD, LBFGS, SAG


class Slowed:
    def step(self, problem, state):
        began = thread_time()
        super().step(problem, state)
        end = began + (thread_time() - began) * {factor}
        while thread_time() < end:
            pass


class Descent(Slowed, GD): ...
class Average(Slowed, SAG): ...
class Memory(Slowed, LBFGS): ...
"""


def trial(folder: Path) -> tuple[list[str], float]:
    """Each case's verdict, and the seconds that the whole command took."""
    command = [sys.executable, "-m", "bench", "gate", "--against", "HEAD", "--junit", "gate.xml", *SWEEP]
    began = time.perf_counter()
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode == 2 or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    print(done.stdout, file=sys.stderr)
    cases = ElementTree.parse(folder / "gate.xml").iter("testcase")
    return [case[0].get("type", "pass") for case in cases], time.perf_counter() - began


def report(name: str, trials: list[tuple[list[str], float]]) -> None:
    gates = Counter(" + ".join(sorted(set(verdicts))) for verdicts, _ in trials)
    cases = Counter(verdict for verdicts, _ in trials for verdict in verdicts)
    seconds = ", ".join(f"{each:.0f}" for each in sorted(seconds for _, seconds in trials))
    print(f"{name}: gates {dict(gates)}; cases {dict(cases)}; seconds {seconds}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--unchanged", type=int, default=40)
    parser.add_argument("--slower", type=int, default=20)
    parser.add_argument("--factor", type=float, default=1.25)
    parser.add_argument("--load", action="store_true", help="keep one core busy meanwhile")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        folder = Path(scratch)
        (folder / "mine.py").write_text(MODULE.format(factor=1.0))
        git = ["git", "-c", "user.name=trials", "-c", "user.email=trials@example.invalid"]
        for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Base"]):
            subprocess.run([*git, *arguments], cwd=folder, check=True)
        if options.load:
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: 0"])).kill)
        for name, count, factor in (
            ("unchanged", options.unchanged, 1.0),
            ("slower", options.slower, options.factor),
        ):
            (folder / "mine.py").write_text(MODULE.format(factor=factor))
            if count:
                report(name, [trial(folder) for _ in range(count)])


if __name__ == "__main__":
    main()
