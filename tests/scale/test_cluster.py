"""A real scheduler and two workers, all on 127.0.0.1."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import joblib
import pandas as pd
import pytest
from support import run

from suture import Classifier, SutureError, compare, fit
from suture.base.parallel import cluster_map, parallel_map, stream_map, using_cluster

distributed = pytest.importorskip("distributed", reason="needs the extra: pip install 'suture[cluster]'")

KILL = getattr(signal, "SIGKILL", signal.SIGTERM)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("cluster"), []
    note, quiet = folder / "scheduler.json", {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder]
    try:
        for role in (["scheduler", "--port", "0"], worker, worker):
            command = [sys.executable, "-m", "dask", *role, *common, "--scheduler-file", note]
            processes.append(subprocess.Popen(command, cwd=folder, **quiet))
        while not note.exists() or not note.read_text().endswith("}"):
            assert processes[0].poll() is None
            time.sleep(0.05)
        with distributed.Client(json.loads(note.read_text())["address"], set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def address(client):
    return client.scheduler.address


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def run_on_cluster(client, *command):
    before = tasks_done(client)
    run(*command, "--scheduler", client.scheduler.address)
    assert tasks_done(client) - before > 3


def test_folds_give_the_local_results(client, rows, tmp_path):
    rows.head(150).to_csv(table := tmp_path / "in.csv", index=False)
    flags = ["--target", "died", "--model", "logistic", "--repeats", 1, "--folds", 2]
    run_on_cluster(client, "fit", table, "-o", tmp_path / "out", *flags)
    here = fit(table, "died", model=Classifier(estimator="logistic"), repeats=1, folds=2)
    there = pd.read_csv(tmp_path / "out" / "predictions.csv", dtype={"risk": str})
    assert there["risk"].map(float).tolist() == here.evaluation.scored.risks[0][:, 1].tolist()


def test_chunks_give_the_local_results(client, rows, model, tmp_path, stream):
    table, saved = tmp_path / "in.csv", tmp_path / "model.suture"
    rows.to_csv(table, index=False)
    model.save(saved)
    stream()
    for command in (["impute", table, "--imputer", "em"], ["predict", saved, table]):
        run(*command, "-o", tmp_path / "here.csv")
        run_on_cluster(client, *command, "-o", tmp_path / "there.csv")
        assert (tmp_path / "here.csv").read_bytes() == (tmp_path / "there.csv").read_bytes()


def test_a_chunk_is_pickled_before_the_next_is_read(address):
    """Reading a chunk adds a pandas cache to the one before it, and a dict that grows cannot be pickled."""
    events = []

    class Chunk:
        def __reduce__(self):
            events.append(("pickled", threading.get_ident()))
            return int, ("-1",)

    def chunks():
        for _ in range(6):
            events.append(("read", threading.get_ident()))
            yield Chunk()

    with using_cluster(address):
        assert list(stream_map(abs, chunks())) == [1] * 6
    assert events == [("read", threading.get_ident()), ("pickled", threading.get_ident())] * 6


@pytest.mark.parametrize(
    "settings",
    [{"imputer": "mean,em,concept-mean"}, {"target": "died", "imputer": "mean", "model": "naive-bayes"}],
)
def test_a_comparison_resumes_without_a_shared_disk(client, address, rows, tmp_path, monkeypatch, settings):
    def ranking():
        result = compare(rows.head(120), output="out", folds=2, repeats=1, **settings)
        return result.ranking.drop(columns="seconds", errors="ignore")

    monkeypatch.chdir(tmp_path)  # To the workers, "out" is another place.
    here = ranking()
    monkeypatch.setattr("suture.tasks.compare.run.clear_checkpoints", lambda _: None)
    with using_cluster(address):
        start, there = tasks_done(client), ranking()
        middle, resumed = tasks_done(client), ranking()
    assert start < middle == tasks_done(client)
    assert not any(client.run(lambda: Path("out").exists()).values())
    pd.testing.assert_frame_equal(there, here)
    pd.testing.assert_frame_equal(resumed, here)


def test_only_the_outer_map_travels_and_only_when_named(client, address):
    def places(_):
        inner = cluster_map(lambda _: os.getpid(), range(3), "Inner")
        return {os.getpid(), *inner, *joblib.Parallel(2)(joblib.delayed(os.getpid)() for _ in range(3))}

    import dask

    named_elsewhere = dask.config.set({"scheduler-address": address})
    with named_elsewhere, client.as_current(), joblib.parallel_config("dask", client=client):
        assert set(cluster_map(lambda _: os.getpid(), range(4), "Outer")) == {os.getpid()}
        with pytest.raises(SutureError, match="Give the scheduler's address"), using_cluster(""):
            pass
    with using_cluster(address):
        assert set(parallel_map(lambda _: os.getpid(), range(4), "Fine")) == {os.getpid()}
        found = cluster_map(places, range(4), "Outer")
    assert all(len(one) == 1 and os.getpid() not in one for one in found)


def test_errors_come_back(client, address):
    class Unknown:
        def __call__(self, item):
            return item

        def __reduce__(self):
            return __import__, ("a_module_that_workers_lack",)

    def refuse(_):
        raise SutureError("Bad input.")

    with using_cluster(address):
        with pytest.raises(SutureError, match=r"^Bad input\.$"):
            cluster_map(refuse, range(2), "Refusing")
        with pytest.raises(SutureError, match=r"gave up a task \(ModuleNotFoundError\)"):
            cluster_map(Unknown(), range(2), "Failing")
        with pytest.raises(FileNotFoundError):  # It is the task's own, and no sign of a lost connection.
            cluster_map(os.stat, ["no such file"] * 2, "Failing")
    assert "Bad input" not in str(client.get_worker_logs())


def test_an_unreachable_scheduler_and_a_missing_extra_are_named(clinic_csv, tmp_path, monkeypatch):
    monkeypatch.setattr("suture.base.cluster._SECONDS_TO_ANSWER", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        command = ["impute", clinic_csv, "-o", tmp_path / "out.csv", "--scheduler", address]
        assert f"Cannot reach a Dask scheduler at {address}" in run(*command, expect=1)
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "pip install 'suture[cluster]'" in run(*command, expect=1)


def test_killing_a_worker_loses_nothing(client, address):
    """Late in the file, since it leaves one worker."""
    victim, survivor = client.run(os.getpid).values()
    table, begun = pd.Series(range(10_000)), []

    def total(part):
        begun.append(os.getpid())
        if begun.count(victim) == 2 and os.getpid() == victim:
            os.kill(victim, KILL)
        time.sleep(0.1)
        return table.sum() + part.sum()

    parts = [table * factor for factor in range(12)]
    with using_cluster(address):
        assert cluster_map(total, parts, "Adding") == [table.sum() * (1 + n) for n in range(12)]
        assert cluster_map(lambda _: os.getpid(), range(2), "Alone") == [survivor] * 2


def test_a_lost_scheduler_is_an_error(client, address):
    """Last in the file, since it ends the cluster."""
    scheduler = client.run_on_scheduler(os.getpid)
    client.close()

    def end_the_scheduler(item, _):
        if item == 0:
            os.kill(scheduler, KILL)

    with using_cluster(address):
        with pytest.raises(SutureError, match="Lost the cluster"):
            parallel_map(time.sleep, [0, *[0.5] * 20], "Waiting", end_the_scheduler, remote=True)
        with pytest.raises(SutureError, match="Lost the cluster"):
            cluster_map(abs, range(2), "Afterwards")
        with pytest.raises(SutureError, match="Lost the cluster"):
            list(stream_map(abs, range(2)))
