"""Rows per CPU-second of an audit with given scores, beside Captum's infidelity.

All get the same 30 → 16 → 2 tanh network and rows, and run once on a few rows first so that none
pays for imports. The wrong scores are the gradients with their features in reverse order.
`--scaling` shows time and memory up to a million rows, and `--wide` time up to 10,000 features.
"""

import argparse
import time
import tracemalloc
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import expit

import faithprop as fp

RANDOM = np.random.default_rng(0)
FIRST = (RANDOM.standard_normal((30, 16)) / np.sqrt(30)).astype(np.float32)
SECOND = (RANDOM.standard_normal((16, 2)) / 2).astype(np.float32)
ROUNDS = 7


def network(x):
    return jax.nn.softmax(jnp.tanh(x @ FIRST) @ SECOND)


MODEL = fp.Model.from_jax(network)


def rows_and_scores(count):
    rows = np.random.default_rng(1).standard_normal((count, 30))
    return rows, MODEL.pullback(rows, np.broadcast_to([0.0, 1.0], (count, 2)))


def cpu_seconds(work, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times))


def audit(rows, scores, model=MODEL, count=None, *, right=True):
    report = fp.audit(scores[:count], model, rows[:count])
    assert report.exit_code == (0 if right else 1), report
    assert right or report["quantitative"].violated > 0.99 * len(rows[:count]), report


def torch_module():
    import torch

    layers = [torch.nn.Linear(*weights.shape, bias=False) for weights in (FIRST, SECOND)]
    for layer, weights in zip(layers, (FIRST, SECOND), strict=True):
        layer.load_state_dict({"weight": torch.tensor(weights.T)})
    return torch.nn.Sequential(layers[0], torch.nn.Tanh(), layers[1], torch.nn.Softmax(dim=1))


def scikit_network():
    from sklearn.neural_network import MLPClassifier

    mlp = MLPClassifier((16,), activation="tanh").partial_fit(np.eye(2, 30), [0, 1], classes=[0, 1])
    mlp.coefs_ = [FIRST.astype(float), np.diff(SECOND.astype(float))]
    mlp.intercepts_ = [np.zeros(16), np.zeros(1)]
    return mlp


def binary(logit):
    def predict(rows):
        chance = expit(logit(rows))
        return np.column_stack([1 - chance, chance])

    return fp.Model.from_predict(predict)


def side_by_side(count):
    import torch
    from captum.metrics import infidelity

    rows, scores = rows_and_scores(count)
    module, single, wrong = torch_module(), scores.astype(np.float32), scores[:, ::-1].copy()
    inputs, attributions = (torch.tensor(each, dtype=torch.float32) for each in (rows, scores))

    def perturb(batch):
        noise = 0.003 * torch.randn_like(batch)
        return noise, batch - noise

    def captum(n):
        infidelity(module, perturb, inputs[:n], attributions[:n], target=1)

    last = np.diff(SECOND.astype(float))[:, 0]
    narrow = fp.Model.from_jax(lambda x: network(x.astype(jnp.float32)))
    models = {
        "from_jax": MODEL,
        "from_torch": fp.Model.from_torch(module),
        "scikit-learn": scikit_network(),
        "black box": binary(lambda rows: np.tanh(rows @ FIRST) @ last),
    }
    contenders = {"Captum infidelity": (captum, count)}
    for name, model in models.items():
        contenders[f"right, {name}"] = partial(audit, rows, scores, model), count
    contenders["right, from_jax, float32 scores"] = partial(audit, rows, single, MODEL), count
    contenders["right, computing in float32"] = partial(audit, rows, single, narrow), count
    for name, model in models.items():
        contenders[f"wrong, {name}"] = partial(audit, rows, wrong, model, right=False), count
    contenders["wrong, computing in float32"] = (
        partial(audit, rows, wrong, narrow, right=False),
        count,
    )

    for work, _ in contenders.values():
        work(5000)
    # Taking turns keeps the ratios steady on a machine whose speed drifts.
    rounds = [
        [n / cpu_seconds(partial(w, n)) for w, n in contenders.values()] for _ in range(ROUNDS)
    ]
    rates = np.median(rounds, axis=0)
    for name, rate in zip(contenders, rates, strict=True):
        print(f"{name:34}{rate:12,.0f} rows per CPU-second{rate / rates[0]:8.2f}×")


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


def wide(count=20):
    """Negated slopes of a logistic model, with the diagnosis."""
    for features in (300, 3000, 10_000):
        random = np.random.default_rng(0)
        rows = random.standard_normal((count, features))
        weights = random.standard_normal(features) / np.sqrt(features)
        wrong = -np.outer(expit(rows @ weights) * expit(-rows @ weights), weights)
        models = {
            "from_jax": fp.Model.from_jax(partial(jnp.dot, b=weights), logits=True),
            "black box": binary(partial(np.dot, b=weights)),
        }
        for name, model in models.items():
            work = partial(audit, rows, wrong, model, right=False)
            work(1)
            print(f"{features:7,} features, {name:12}{cpu_seconds(work):7.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scaling", action="store_const", dest="run", const=scaling)
    parser.add_argument("--wide", action="store_const", dest="run", const=wide)
    (parser.parse_args().run or partial(side_by_side, 100_000))()
