import json

from distributed import Client, LocalCluster, get_task_stream


def test_fit_recluster_and_merge(run, recording, tmp_path):
    first, second, both = (tmp_path / name for name in ("first", "second", "both"))
    told = run("fit", recording, "--model", first, "--clusters", 3)
    assert "Learning 3 topics" in told.stderr
    assert "(theta)" in told.stdout
    assert json.loads(run("recluster", "--model", first, "--json").stdout)["remaining"] == 3
    second.write_bytes(first.read_bytes())
    rows = map(json.loads, run("merge", first, second, "--model", both, "--json").stdout.splitlines())
    assert [row["into"] for row in rows] == [1, 2, 3] * 2


def test_a_failed_fit_leaves_no_model(run, recording, tmp_path):
    assert "at most" in run("fit", recording, "--model", tmp_path / "model", "--clusters", 400, status=2).stderr
    assert not (tmp_path / "model").exists()


def test_a_dask_cluster_does_the_work_and_gives_the_same_result(run, recording, tmp_path):
    command = ("fit", recording, "--clusters", 3, "--runs", 2, "--json", "--model")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "n_workers": 1, "threads_per_worker": 2}
    with LocalCluster(**local) as cluster, Client(cluster) as client, get_task_stream(client) as tasks:
        spread = run(*command, tmp_path / "spread", "--dask", cluster.scheduler_address).stdout
    done = " ".join(str(task["key"]) for task in tasks.data)
    assert "documents_of" in done
    assert "learn_topics" in done
    assert json.loads(spread) == json.loads(run(*command, tmp_path / "here").stdout)
