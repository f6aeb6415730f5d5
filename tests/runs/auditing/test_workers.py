"""The results depend on neither the chunks nor the workers, and one bad row costs one row."""

import jax
import joblib
import numpy as np
import pytest

import faithprop as fp
from faithprop.explainers import gradient
from tests.helpers import ROWS, words

MODEL = fp.Model.from_jax(lambda x: jax.numpy.tanh(x[0] * x[1]) + x[2], logits=True)


def audited(**options):
    def partly_wrong(q):
        noise = np.random.default_rng(q.seed).uniform(1, 1.0001)
        return fp.explainers.gradient(q) * noise * (-1 if q.x[0] > 0.5 else 1)

    report = fp.audit(partly_wrong, MODEL, ROWS, **options)
    assert report["qualitative"].rows.tolist() == np.flatnonzero(ROWS[:, 0] > 0.5).tolist()
    return report.to_dict() | {"run": None}


def test_chunks_change_nothing(monkeypatch):
    expected = audited()
    monkeypatch.setattr("faithprop.runs.auditing.workers.ROWS_ONE_BY_ONE", 7)
    assert audited() == expected


def test_processes_change_nothing():
    assert audited(jobs=2) == audited()


def test_a_dask_cluster_changes_nothing():
    distributed = pytest.importorskip("distributed")
    cluster = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.Client(**cluster) as client, joblib.parallel_config(backend="dask"):
        on_cluster = audited(jobs=-1)
        assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert on_cluster == audited()


def raising_at(row, error):
    def explainer(q):
        if (q.x == ROWS[row]).all():
            raise error
        return gradient(q)

    return explainer


def test_an_exception_costs_its_row_only():
    report = fp.audit(raising_at(21, RuntimeError("singular")), MODEL, ROWS)
    assert (report.exit_code, report.error_rows, report["quantitative"].held) == (2, [21], 39)
    assert report.to_frame()["verdict"][21] == "error"
    assert "RuntimeError: “singular”" in words(report)


@pytest.mark.parametrize("row", [0, 21])
def test_ctrl_c_gives_the_finished_rows_marked_as_partial(row):
    report = fp.audit(raising_at(row, KeyboardInterrupt()), MODEL, ROWS)
    assert (report.partial, report.ok, report["quantitative"].held) == (True, False, row)
    assert (report.to_frame()["verdict"][row:] == "unchecked").all()
    assert "PARTIAL" in words(report)
