"""Rows per CPU-second of an audit with given scores, beside Captum's infidelity.

Both get the same 30 → 16 → 2 tanh network, rows and correct gradients, and run once on a few rows
first so that neither pays for imports. `--scaling` shows time and memory up to a million rows.
"""

import argparse
import time
import tracemalloc
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

import faithprop as fp

RANDOM = np.random.default_rng(0)
FIRST = (RANDOM.standard_normal((30, 16)) / np.sqrt(30)).astype(np.float32)
SECOND = (RANDOM.standard_normal((16, 2)) / 2).astype(np.float32)
MODEL = fp.Model.from_jax(lambda x: jax.nn.softmax(jnp.tanh(x @ FIRST) @ SECOND))


def rows_and_scores(count):
    rows = np.random.default_rng(1).standard_normal((count, 30))
    return rows, MODEL.pullback(rows, np.broadcast_to([0.0, 1.0], (count, 2)))


def cpu_seconds(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times))


def audit(rows, scores, model=MODEL):
    report = fp.audit(scores, model, rows)
    assert report.ok, report


def torch_module():
    import torch

    layers = [torch.nn.Linear(*weights.shape, bias=False) for weights in (FIRST, SECOND)]
    for layer, weights in zip(layers, (FIRST, SECOND), strict=True):
        layer.load_state_dict({"weight": torch.tensor(weights.T)})
    return torch.nn.Sequential(layers[0], torch.nn.Tanh(), layers[1], torch.nn.Softmax(dim=1))


def side_by_side(count):
    import torch
    from captum.metrics import infidelity

    rows, scores = rows_and_scores(count)
    module = torch_module()
    inputs, attributions = (torch.tensor(each, dtype=torch.float32) for each in (rows, scores))

    def perturb(batch):
        noise = 0.003 * torch.randn_like(batch)
        return noise, batch - noise

    single, from_torch = scores.astype(np.float32), fp.Model.from_torch(module)
    contenders = {
        "Captum infidelity": lambda n: infidelity(
            module, perturb, inputs[:n], attributions[:n], target=1
        ),
        "faithprop, from_jax": lambda n: audit(rows[:n], scores[:n]),
        "faithprop, from_jax, float32 scores": lambda n: audit(rows[:n], single[:n]),
        "faithprop, from_torch": lambda n: audit(rows[:n], scores[:n], from_torch),
    }
    for work in contenders.values():
        work(5000)
    # Taking turns keeps the ratios steady on a machine whose speed drifts.
    rounds = [[cpu_seconds(partial(w, count), 1) for w in contenders.values()] for _ in range(15)]
    seconds = np.median(rounds, axis=0)
    for name, own in zip(contenders, seconds, strict=True):
        print(f"{name:38}{count / own:12,.0f} rows per CPU-second{seconds[0] / own:7.1f}×")


def scaling():
    audit(*rows_and_scores(5000))
    for count in (100_000, 300_000, 1_000_000):
        rows, scores = rows_and_scores(count)
        seconds = cpu_seconds(partial(audit, rows, scores), repeats=5)
        tracemalloc.start()
        audit(rows, scores)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        each, memory = 1e6 * seconds / count, peak / rows.nbytes
        print(f"{count:10,} rows{each:7.2f} µs a row{memory:7.2f}× the data in extra memory")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scaling", action="store_true")
    scaling() if parser.parse_args().scaling else side_by_side(100_000)
