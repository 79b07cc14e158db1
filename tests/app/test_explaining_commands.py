import json

import pytest


@pytest.fixture(scope="module")
def model(run, recording, tmp_path_factory):
    folder = tmp_path_factory.mktemp("explaining")
    path, file = folder / "home.posewords", folder / "mine.toml"
    file.write_text('[mine]\nmeasure = "right hand height"\ncuts = [0]\nfeatures = ["low", "<i>high"]\nusual = "low"')
    assert "<0< <i>high" in run("features", file, "--model", path).stdout
    run("recognize", recording, "--model", path, "--save")
    run("name", 1, "<script>x</script>", "--model", path)
    return path


def test_explain_gives_alternatives_and_tested_rules(run, model):
    assert "of the time: <i>high" in run("explain", "--model", model, "--method", "agglomerative").stdout
    rows = map(json.loads, run("explain", "--model", model, "--method", "tree", "--json").stdout.splitlines())
    assert max(row["precision"] * row["recall"] for row in rows) > 0.8
    assert "--model" in run("explain", "--method", "tree", status=2).stderr


def test_the_report_keeps_names_as_text_and_never_replaces_the_model(run, model):
    run("report", "--model", model)
    page = model.with_suffix(".html").read_text(encoding="utf-8")
    assert all(part in page for part in ("&lt;script&gt;x", "&lt;i&gt;high", "<svg", "kitchen"))
    assert not any(part in page for part in ("<script", "<i>high", "src=", "://"))
    assert "--overwrite" in run("report", "--model", model, status=2).stderr
    assert "that is the model" in run("report", model, "--model", model, "--overwrite", status=2).stderr
