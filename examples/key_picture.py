"""Redraw docs/counterexample.png: the key picture for a small case that LIME gets wrong."""

from pathlib import Path

from matplotlib import style

import faithprop as fp
from faithprop.render.accounts import accounts
from faithprop.render.pictures import pictures_of

style.use("default")
report = fp.check(fp.explainers.lime, properties=["qualitative"])
print(report)
(account,) = accounts(report.results)
key_picture = pictures_of(account)[0]
(Path(__file__).parents[1] / "docs" / "counterexample.png").write_bytes(key_picture.png())
