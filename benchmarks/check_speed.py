"""What a check costs, as ratios within one run: against compiling, for proving, and overall."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import faithprop as fp


class Stopwatch:
    """Adds up the time spent inside the functions that it wraps."""

    def __init__(self):
        self.seconds = 0.0

    def around(self, function):
        def timed(*arguments, **keywords):
            start = time.perf_counter()
            try:
                return function(*arguments, **keywords)
            finally:
                self.seconds += time.perf_counter() - start

        return timed


def against_compiling():
    import jax

    from faithprop.search.engine import stream

    whole = Stopwatch()
    report = whole.around(fp.check)(fp.explainers.gradient, examples=500)
    cases = sum(report[name].counts.total() for name in ("qualitative", "global-qualitative"))
    warm = Stopwatch()
    warm.around(fp.check)(fp.explainers.gradient, examples=500, seed=1)

    compiling = Stopwatch()
    sample = [drawn.case for drawn in islice(stream(fp.strategies.cases(), 0), 60)]
    with jax.enable_x64(True):
        for case in sample:
            gradient = jax.jit(jax.grad(lambda x, case=case: case.model.fn(x)[case.label]))
            compiling.around(gradient)(case.x)
    each = compiling.seconds / len(sample)
    print(f"compiling one case's gradient: {1e3 * each:.0f} ms")
    for name, watch in (("first check of the process", whole), ("later checks", warm)):
        cost = watch.seconds / cases
        print(f"checking one case, {name}: {1e3 * cost:.1f} ms, {each / cost:.1f}× less")


def one_cold_check(name):
    """Run in a fresh process. Imports are timed apart, since they are the libraries' own."""
    imports, whole, explaining, proving = (Stopwatch() for _ in range(4))
    libraries = {"lime": "lime.lime_tabular", "shap": "shap", "silo": "sklearn.ensemble"}
    for module in ("jax", "faithprop.runs.checking", libraries.get(name, "jax")):
        imports.around(__import__)(module)
    from faithprop.truth.prover import Prover

    with ExitStack() as stack:
        for method in ("__init__", "germ", "compare", "certify"):
            stack.enter_context(
                patch.object(Prover, method, proving.around(getattr(Prover, method)))
            )
        whole.around(fp.check)(explaining.around(getattr(fp.explainers, name)))
    print(json.dumps([watch.seconds for watch in (imports, whole, explaining, proving)]))


def cold_checks():
    print(f"\n{'cold check':10}{'imports':>10}{'check':>9}{'harness':>10}{'proving adds':>14}")
    for name in ("gradient", "lime", "shap", "silo"):
        command = [sys.executable, "-m", "benchmarks.check_speed", name]
        imports, whole, explaining, proving = json.loads(subprocess.check_output(command))
        harness, added = 1 - explaining / whole, proving / (whole - proving)
        print(f"{name:10}{imports:9.1f}s{whole:8.1f}s{harness:10.0%}{added:14.1%}")


def against(checkout):
    """The whole command, imports included, in CPU time beside that of another checkout."""
    for name in ("lime", "silo"):
        seconds = []
        for root in (checkout, Path(__file__).parents[1]):
            before = sum(os.times()[2:4])
            command = [sys.executable, "-m", "faithprop", "check", name, "--no-save"]
            ran = subprocess.run(
                command,
                cwd=root,
                env=os.environ | {"PYTHONPATH": str(root)},
                capture_output=True,
                text=True,
            )
            seconds.append(sum(os.times()[2:4]) - before)
            print(root, *re.findall(r"^  model +(.*)", ran.stdout, re.MULTILINE), sep="\n  ")
        print(
            f"check {name}: {seconds[1]:.1f} s, {seconds[1] / seconds[0]:.2f} of the other's\n",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--against"]:
        against(Path(sys.argv[2]).resolve())
    elif sys.argv[1:]:
        one_cold_check(sys.argv[1])
    else:
        against_compiling()
        cold_checks()
