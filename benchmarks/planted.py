"""Explainers with the bugs that people really ship, and correct ones that must not be accused.

Each bug is listed with the cause that a diagnosis should name, or None where no cause fits.
"""

from dataclasses import replace

import numpy as np

from faithprop.explainers import gradient, shapley


def probability(q, x=None):
    return q.predict_proba((q.x if x is None else x)[None])[0, q.label]


def n_classes(q):
    return q.predict_proba(q.x[None]).shape[1]


def central_differences(q, steps):
    moves = np.diag(np.broadcast_to(steps, q.x.shape))
    ahead, behind = (q.predict_proba(q.x + side * moves)[:, q.label] for side in (1, -1))
    return (ahead - behind) / (2 * moves.diagonal())


def jax_grad(q):
    import jax

    return jax.grad(lambda x: q.fn(x)[q.label])(q.x)


def forward_differences(q):
    steps = 1e-7 * q.background.std(axis=0)
    ahead = q.x + np.diag(steps)
    return (q.predict_proba(ahead)[:, q.label] - probability(q)) / (ahead.diagonal() - q.x)


CORRECT = {
    "gradient": gradient,
    "jax-grad": jax_grad,
    "rounded-to-float32": lambda q: gradient(q).astype(np.float32),
    "printed-with-7-digits": lambda q: [float(f"{score:.7g}") for score in gradient(q)],
    "central-differences": lambda q: central_differences(q, 1e-5 * q.background.std(axis=0)),
    "forward-differences": forward_differences,
}


def edited(edit):
    """An explainer that passes the gradient through `edit(scores, q)`."""

    def explainer(q):
        return edit(gradient(q).copy(), q)

    return explainer


def of_class(pick):
    return lambda q: gradient(replace(q, label=pick(q)))


def swap_first_two(scores, q):
    scores[:2] = scores[:2][::-1].copy()
    return scores


def flip_smallest(scores, q):
    scores[np.argmin(np.where(scores == 0, np.inf, np.abs(scores)))] *= -1
    return scores


def keep_top_ten(scores, q):
    scores[np.argsort(-np.abs(scores))[10:]] = 0
    return scores


def drop_last(scores, q):
    scores[-1] = 0
    return scores


def noisy(scores, q):
    return scores * (1 + 0.2 * np.random.default_rng(q.seed).standard_normal(len(scores)))


def smoothgrad(q):
    noise = np.random.default_rng(q.seed).standard_normal((200, len(q.x)))
    points = q.x + noise * q.background.std(axis=0)
    chosen = np.eye(n_classes(q))[[q.label] * len(points)]
    return q.model.pullback(points, chosen).mean(axis=0)


def binary_shortcut(q):
    """Takes class 0 for the negation of class 1, which holds only with two classes."""
    return -gradient(replace(q, label=1)) if q.label == 0 else gradient(q)


def _log_odds(scores, q):
    return scores / (probability(q) * (1 - probability(q)))


BUGS = {
    "next-class": (of_class(lambda q: (q.label + 1) % n_classes(q)), "wrong-class"),
    "always-class-1": (of_class(lambda q: 1), "wrong-class"),
    "predicted-class": (of_class(lambda q: q.predict_proba(q.x[None]).argmax()), "wrong-class"),
    "absolute-value": (edited(lambda s, q: np.abs(s)), "absolute-value"),
    "logit-gradient": (edited(_log_odds), "logit-space"),
    "log-probability": (edited(lambda s, q: s / probability(q)), "logit-space"),
    "standardised": (edited(lambda s, q: s * q.background.std(axis=0)), "standardised-units"),
    "min-max-units": (edited(lambda s, q: s * np.ptp(q.background, axis=0)), "standardised-units"),
    "times-input": (edited(lambda s, q: s * q.x), "times-input"),
    "times-distance": (edited(lambda s, q: s * (q.x - q.background.mean(axis=0))), "contribution"),
    "two-swapped": (edited(swap_first_two), "permuted-features"),
    "sorted-by-size": (edited(lambda s, q: s[np.argsort(-np.abs(s))]), "permuted-features"),
    "off-by-one": (edited(lambda s, q: np.roll(s, 1)), "permuted-features"),
    "factor-1.05": (edited(lambda s, q: 1.05 * s), "constant-factor"),
    "forgot-the-2": (edited(lambda s, q: 2 * s), "constant-factor"),
    "negated": (edited(lambda s, q: -s), "constant-factor"),
    "all-zeros": (edited(lambda s, q: 0 * s), "all-zeros"),
    "top-10-only": (edited(keep_top_ten), "truncated"),
    "float32-input": (
        lambda q: gradient(replace(q, x=q.x.astype(np.float32).astype(np.float64))),
        "float32-input",
    ),
    "few-samples": (edited(noisy), "sampling-noise"),
    "smoothed": (smoothgrad, "non-local"),
    "coarse-step": (lambda q: central_differences(q, q.background.std(axis=0)), "non-local"),
    "smallest-sign-flipped": (edited(flip_smallest), None),
    "wrong-beyond-2": (edited(lambda s, q: -s if q.x[0] > 2 else s), None),
    "binary-shortcut": (binary_shortcut, None),
    "last-feature-dropped": (edited(drop_last), None),
    "negatives-clipped": (edited(lambda s, q: np.maximum(s, 0)), None),
    "clipped-at-0.1": (edited(lambda s, q: np.clip(s, -0.1, 0.1)), None),
    "normalised": (edited(lambda s, q: s / (np.abs(s).sum() or 1)), "normalised"),
    "squared": (edited(lambda s, q: s**2), None),
    "rounded-to-3-decimals": (edited(lambda s, q: s.round(3)), "rounded"),
    "at-the-background-mean": (
        lambda q: gradient(replace(q, x=q.background.mean(axis=0))),
        "non-local",
    ),
}


def _shapley_with(change):
    return lambda q: shapley(replace(q, **change(q)))


def first_come(q):
    """Marginal contributions in the order of the columns."""
    hybrids = np.where(np.tri(len(q.x) + 1, len(q.x), -1, dtype=bool)[:, None], q.x, q.background)
    return np.diff([q.predict(rows).mean() for rows in hybrids])


def remainder_to_the_last(q):
    scores = 0.9 * shapley(q)
    scores[-1] += scores.sum() / 9
    return scores


def eight_steps(q):
    travel = q.x - q.background
    points = q.background + np.arange(1, 9)[:, None, None] / 8 * travel
    slopes = q.quantity.gradients(q.model, points.reshape(-1, len(q.x)), q.label)
    return (slopes.reshape(points.shape) * travel).mean(axis=(0, 1))


def leaves_the_input_out(q):
    others = q.background[(q.background != q.x).any(axis=1)]
    return shapley(replace(q, background=others)) if len(others) else 0 * q.x


def skips_constant_columns(q):
    return shapley(q) * (np.ptp(q.background, axis=0).astype(bool) | (len(q.background) == 1))


CONTRIBUTION_BUGS = {
    "next-class": (_shapley_with(lambda q: {"label": (q.label + 1) % n_classes(q)}), "wrong-class"),
    "log-odds": (_shapley_with(lambda q: {"output": "logit"}), "logit-space"),
    "background-mean": (
        _shapley_with(lambda q: {"background": q.background.mean(axis=0)[None]}),
        "background-mean",
    ),
    "background-cut-to-100": (
        _shapley_with(lambda q: {"background": q.background[:100]}),
        "short-background",
    ),
    "wrong-feature": (lambda q: np.roll(shapley(q), 1), "permuted-features"),
    "first-come": (first_come, "feature-order"),
    "remainder-to-the-last": (remainder_to_the_last, "feature-order"),
    "eight-steps": (eight_steps, "few-steps"),
    "input-left-out": (leaves_the_input_out, None),
    "constant-column-skipped": (skips_constant_columns, None),
}
