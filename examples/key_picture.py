"""Redraw docs/counterexample.png: the key picture for a small case that LIME gets wrong."""

from pathlib import Path

import faithprop as fp
from faithprop.render.pictures import pictures_of
from faithprop.render.stories import stories

report = fp.check(fp.explainers.lime, properties=["qualitative"])
print(report)
(story,) = stories(report.results)
key_picture = pictures_of(story)[0]
(Path(__file__).parents[1] / "docs" / "counterexample.png").write_bytes(key_picture.chart.png())
