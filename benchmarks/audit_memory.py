"""Peak memory of `faithprop audit` on Parquet folders: `python -m benchmarks.audit_memory [ROWS…]`.

The model is small, so that the rows are what could grow. Each file has one row group of a million
rows, as Arrow writes by default, and the same 50,000 rows repeat in it. Each audit is a process of
its own, whose largest resident size the operating system reports.
"""

import os
import subprocess
import sys
from multiprocessing import Process
from pathlib import Path
from tempfile import TemporaryDirectory

FEATURES, DISTINCT_ROWS, FILE_ROWS = 30, 50_000, 1_000_000


def write(folder: Path, files: int) -> None:
    import numpy as np
    import pandas as pd
    import xgboost

    rows = np.random.default_rng(0).normal(size=(DISTINCT_ROWS, FEATURES))
    data = pd.DataFrame(rows).add_prefix("f")
    matrix = xgboost.DMatrix(data, rows[:, :8].sum(axis=1) + rows[:, 0] * rows[:, 1])
    booster = xgboost.train({"max_depth": 3, "nthread": 1}, matrix, 10)
    booster.save_model(folder / "model.json")
    scores = pd.DataFrame(booster.predict(matrix, pred_contribs=True), columns=[*data, "base"])
    for name, table in (("data", data), ("scores", scores.astype(float))):
        whole = pd.concat([table] * (FILE_ROWS // DISTINCT_ROWS), ignore_index=True)
        whole.to_parquet(folder / f"{name}.parquet", use_dictionary=False)
        for count in range(1, files + 1):
            (folder / f"{name}-{count}").mkdir()
            for part in range(count):
                os.link(folder / f"{name}.parquet", folder / f"{name}-{count}/{part}.parquet")


def measure(folder: Path, files: int) -> str:
    tables = [f"--{name}={folder}/{name}-{files}" for name in ("data", "scores")]
    command = ["-m", "faithprop", "audit", "--suite=shapley", f"--model={folder}/model.json"]
    process = subprocess.Popen([sys.executable, *command, *tables], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("the audit of right scores did not pass")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    seconds = usage.ru_utime + usage.ru_stime
    return f"{files * FILE_ROWS:>12,} rows {megabytes:>6.0f} MB {seconds:>6.1f} CPU-seconds"


if __name__ == "__main__":
    counts = [int(rows) // FILE_ROWS for rows in sys.argv[1:]] or [1, 3]
    with TemporaryDirectory() as scratch:
        # A child's peak starts at its parent's size, so the files are written by another one.
        writer = Process(target=write, args=(Path(scratch), max(counts)))
        writer.start()
        writer.join()
        for count in counts:
            print(measure(Path(scratch), count), flush=True)
