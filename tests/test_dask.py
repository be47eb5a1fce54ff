import os

import dask.array as da
import hac_rs
import numpy as np
import pytest
from distributed import Client, WorkerPlugin, get_task_stream
from oracle import assert_same_tree
from samples import blobs

X = blobs(6000, 64).astype(np.float32)


@pytest.fixture(scope="module")
def client():
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        yield client


@pytest.mark.parametrize(
    ("method", "metric"),
    [
        ("average", "cosine"),
        ("ward", None),
        ("complete", "cosine"),
        ("average", "l1"),
        ("centroid", None),
    ],
)
def test_workers_run_the_tiles_and_give_the_same_tree(client, method, metric):
    with get_task_stream(client) as stream:
        Z = hac_rs.linkage(da.from_array(X, chunks=(1700, 40)), method, metric)
    assert any("hac-rs-tiles" in str(task["key"]) for task in stream.data)
    assert_same_tree(Z, hac_rs.linkage(X, method, metric))


def test_a_worker_killed_in_the_middle(client, tmp_path):
    marker = str(tmp_path / "killed")

    class DieOnce(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if (
                "hac-rs-tiles" in str(key)
                and key[1] > 0
                and finish == "executing"
                and not os.path.exists(marker)
            ):
                open(marker, "w").close()
                os._exit(1)

    client.register_plugin(DieOnce())
    assert_same_tree(
        hac_rs.linkage(da.from_array(X), "average", "cosine"),
        hac_rs.linkage(X, "average", "cosine"),
    )
    assert os.path.exists(marker)
