"""lime samples 0 for a column whose lowest value fills a quartile, and not that value."""

import numpy as np
from lime.lime_tabular import LimeTabularExplainer

asked = []


def model(rows):
    asked.append(rows)
    return rows[:, 0]


# The column holds only 5 and 6, so no sample should lie below 5.
X = np.array([[5.0], [5.0], [5.0], [6.0]])
LimeTabularExplainer(X, mode="regression", random_state=0).explain_instance(X[-1], model)

given = np.min(asked)
right = 5.0
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
