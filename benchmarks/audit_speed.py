"""Rows per CPU-second of an audit with given scores, beside Captum's infidelity.

All get the same 30 → 16 → 2 tanh network and rows, and run once on a few rows first so that none
pays for imports. Each kind of model computes it in float64 and in float32, and has
scores of that precision. The wrong scores are the gradients with their features in reverse order.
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


def torch_module(dtype):
    import torch

    layers = [torch.nn.Linear(*weights.shape, bias=False) for weights in (FIRST, SECOND)]
    for layer, weights in zip(layers, (FIRST, SECOND), strict=True):
        layer.load_state_dict({"weight": torch.tensor(weights.T)})
    module = torch.nn.Sequential(layers[0], torch.nn.Tanh(), layers[1], torch.nn.Softmax(dim=1))
    return module.to(getattr(torch, dtype))


def scikit_network(dtype):
    from sklearn.neural_network import MLPClassifier

    mlp = MLPClassifier((16,), activation="tanh").partial_fit(np.eye(2, 30), [0, 1], classes=[0, 1])
    mlp.coefs_ = [FIRST.astype(dtype), np.diff(SECOND.astype(dtype))]
    mlp.intercepts_ = [np.zeros(16, dtype), np.zeros(1, dtype)]
    return mlp


def binary(logit):
    def predict(rows):
        chance = expit(logit(rows))
        return np.column_stack([1 - chance, chance])

    return fp.Model.from_predict(predict)


def models_in(dtype):
    first, last = FIRST.astype(dtype), np.diff(SECOND.astype(dtype))[:, 0]
    narrow = fp.Model.from_jax(lambda x: network(x.astype(jnp.float32)))
    return {
        "from_jax": narrow if dtype == "float32" else MODEL,
        "from_torch": fp.Model.from_torch(torch_module(dtype)),
        "scikit-learn": scikit_network(dtype),
        "black box": binary(lambda rows: np.tanh(rows.astype(dtype, copy=False) @ first) @ last),
    }


def side_by_side(count, rounds):
    import torch
    from captum.metrics import infidelity

    rows, scores = rows_and_scores(count)
    module = torch_module("float32")
    inputs, attributions = (torch.tensor(each, dtype=torch.float32) for each in (rows, scores))

    def perturb(batch):
        noise = 0.003 * torch.randn_like(batch)
        return noise, batch - noise

    def captum(n):
        infidelity(module, perturb, inputs[:n], attributions[:n], target=1)

    contenders = {"Captum": captum}
    for dtype in ("float64", "float32"):
        right, wrong = scores.astype(dtype), scores[:, ::-1].astype(dtype)
        for kind, model in models_in(dtype).items():
            name = f"{kind}, {dtype}"
            contenders[name, "right"] = partial(audit, rows, right, model)
            contenders[name, "wrong"] = partial(audit, rows, wrong, model, right=False)

    for work in contenders.values():
        work(5000)
    # Taking turns keeps the ratios steady on a machine whose speed drifts.
    times = [[cpu_seconds(partial(w, count)) for w in contenders.values()] for _ in range(rounds)]
    rates = dict(zip(contenders, count / np.median(times, axis=0), strict=True))
    unit = rates.pop("Captum")
    print(f"As multiples of Captum's {unit:,.0f} rows per CPU-second:\n{'':24}   right   wrong")
    for name in dict.fromkeys(name for name, _ in rates):
        print(f"{name:24}{rates[name, 'right'] / unit:8.2f}{rates[name, 'wrong'] / unit:8.2f}")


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
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    (options.run or partial(side_by_side, options.rows, options.rounds))()
