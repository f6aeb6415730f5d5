"""A digest follows the contents, and nothing else."""

import numpy as np
import pandas as pd

import faithprop as fp
from faithprop.data import digests
from faithprop.data.dataset import Dataset
from faithprop.settings import Settings
from tests.helpers import ROWS


def digest_of(table):
    model = fp.Model.from_predict(lambda rows: np.asarray(rows)[:, 0].astype(float))
    dataset = Dataset.load(Settings(model=model, data=table))
    return digests.of_rows(dataset.rows, dataset.domain)


def test_a_table_has_one_digest_in_every_form(tmp_path):
    frame = pd.DataFrame(ROWS.round(3), columns=list("abc"))
    frame.to_csv(tmp_path / "rows.csv", index=False)
    frame.to_parquet(tmp_path / "rows.parquet")
    assert len({*map(digest_of, (frame, *tmp_path.iterdir()))}) == 1


def test_any_change_to_a_table_shows():
    frame = pd.DataFrame(ROWS, columns=list("abc")).assign(c=pd.Categorical(["x", "y"] * 20))
    nudged = frame.copy()
    nudged.iloc[17, 1] = np.nextafter(nudged.iloc[17, 1], 9)
    renamed = frame.assign(c=frame["c"].cat.rename_categories(["x", "z"]))
    tables = frame, nudged, renamed, frame[::-1], frame[1:], frame.rename(columns={"b": "d"})
    assert len({*map(digest_of, tables)}) == len(tables)


def test_a_model_is_known_by_its_outputs():
    def digest(predict):
        return digests.of_model(fp.Model.from_predict(predict), ROWS)

    total = digest(lambda rows: rows.sum(axis=1))
    assert total == digest(lambda rows: rows[:, ::-1].sum(axis=1))
    assert total != digest(lambda rows: rows @ [1, 1, 1.001])
