"""python -m benchmarks.history: faults that a release mended are found before it, and not after.

Each release is installed by pip into a temporary folder that goes first on the path, so the rest
of the environment stays as it is. They need Python 3.11, and shapiq's own dependencies.
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import faithprop as fp
from benchmarks.hunt import explainers
from benchmarks.hunt.searches import CLASSIC, PATHS, Search


@dataclass(frozen=True)
class Mended:
    search: Search
    faulty: tuple[str, ...]
    """What pip installs. The first is the library."""
    mended: tuple[str, ...]


def logit_link(q):
    return explainers.shap_kernel(q, link="logit")


_FINITE = {"properties": ["finite"], "examples": 40, "output": "probability", **PATHS}
HISTORY = [
    Mended(
        Search(
            "shap's Tree sends a missing value left in scikit-learn's trees",
            partial(explainers.shap_tree, background=False),
            CLASSIC,
            {"found": ("a missing value in the input",)},
            {"properties": ["shapley"], "examples": 100, **PATHS},
        ),
        ("shap==0.47.0",),
        ("shap==0.47.1",),
    ),
    Mended(
        Search(
            "shap's Kernel with a logit link gives no number for a certain prediction",
            logit_link,
            CLASSIC,
            {"found": ("not finite",)},
            _FINITE,
        ),
        ("shap==0.46.0", "numpy==2.2.*"),
        ("shap==0.47.0",),
    ),
    Mended(
        Search(
            "shapiq's Tree gives NaN for a stump",
            explainers.shapiq_tree,
            CLASSIC,
            {"found": ("not finite",)},
            _FINITE,
        ),
        ("shapiq==1.2.2",),
        ("shapiq==1.2.3",),
    ),
]


def look(entry, folder):
    """In the release that is on the path: search, and replay what an earlier release left."""
    search = entry.search
    earlier = (
        json.loads((folder / "found.json").read_text()) if (folder / "found.json").exists() else []
    )
    replays = [fp.replay(file, search.explainer).status for file in earlier]
    report, examples = search.counterexamples(seed=0, case_dir=tempfile.mkdtemp(dir=folder))
    found = [example for example in examples if search.fault_behind(example)]
    (folder / "found.json").write_text(json.dumps([example.file for example in found]))
    judged = max(result.held + result.violated for result in report.results)
    library = entry.faulty[0].partition("=")[0]
    told = f"found: {found[0].reason}" if found else f"not found in {judged} cases"
    print(
        f"  {library} {version(library)}: {told}" + "".join(f"; that case is {s}" for s in replays)
    )
    return bool(found or set(replays) - {"fixed"})


def has_it(index, requirements, folder):
    with tempfile.TemporaryDirectory() as parent:
        # Under any other name, Hypothesis would read all of it for constants, as the user's code.
        release = os.path.join(parent, "site-packages")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--no-deps", "--target", release, *requirements], check=True)
        path = os.pathsep.join([release, *filter(None, [os.environ.get("PYTHONPATH")])])
        command = [sys.executable, "-W", "ignore", "-m", "benchmarks.history", str(index), folder]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, check=True)
    return json.loads((Path(folder) / "present.json").read_text())


def main():
    shown = 0
    for index, entry in enumerate(HISTORY):
        print(entry.search.name, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            present = [has_it(index, release, folder) for release in (entry.faulty, entry.mended)]
        shown += present == [True, False]
    print(f"{shown} of {len(HISTORY)} are found in the faulty release and absent from the mended.")
    return shown < len(HISTORY)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        sys.exit(main())
    index, folder = int(sys.argv[1]), Path(sys.argv[2])
    (folder / "present.json").write_text(json.dumps(look(HISTORY[index], folder)))
