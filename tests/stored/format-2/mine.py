import numpy as np

import faithprop as fp

model = fp.Model.from_predict(lambda rows: rows[:, 0] * rows[:, 1] + np.tanh(rows[:, 2]))


def right(q):
    return fp.explainers.shapley(q)


def reversed_order(q):
    return right(q)[::-1]
