"""`compare`: its figures, its honesty, its failures and its resuming."""

import threading
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from support import run

import suture
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.default.mean_mode import MeanMode, TypicalValues
from suture.methods.default.normal import NormalFill
from suture.metrics.estimates import Estimate
from suture.tables.matrix.schema import Schema
from suture.tasks.compare.amputations import Amputation, masked_splits
from suture.tasks.compare.ranking import rank
from suture.tasks.compare.run import CHECKPOINTS, compare


@dataclass(frozen=True, eq=False)
class Watched(ImputerMethod):
    """Mean filling that counts its fits and fills, and first does what it is told."""

    before: object = None
    calls: list = field(default_factory=list)

    def fit(self, training):
        self.calls.append("fit")
        if self.before:
            self.before()
        return WatchedFill(MeanMode().fit(training), self.calls)


@dataclass
class WatchedFill:
    typical: TypicalValues
    calls: list

    def fill(self, values):
        self.calls.append("fill")
        return self.typical.fill(values)


@dataclass
class Spy:
    """Keeps the rows that it is fitted on, and those that it fills."""

    seen: list = field(default_factory=list)

    def fit(self, training):
        self.seen.append(training)
        return self

    def fill(self, values):
        self.seen.append(values)
        return np.nan_to_num(values)


def broken():
    raise RuntimeError("no luck")


@pytest.fixture
def table(clinic):
    return clinic.table


def test_equal_methods_are_seldom_told_apart():
    rng, apart = np.random.default_rng(0), 0
    for _ in range(100):
        errors = {name: Estimate.ratio(rng.normal(size=200), np.ones(200), "plain") for name in range(20)}
        apart += sum(not row["within_noise"] for row in rank(errors, np.arange(200)).values())
    assert apart / (100 * 19) < 0.05


def test_the_figures_of_mean_filling_on_a_uniform_column():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(10, 30, (3000, 2)), columns=["a", "b"])
    found = compare(frame, imputer="mean", rates=0.5).comparison
    expected = {
        "error": 1,
        "number_error": 1,
        "range_error": 0.25,
        "range_rmse": 12**-0.5,
        "distribution": 0.5,
        "spread": 0,
    }
    assert found.ranking.iloc[0][list(expected)].to_dict() == pytest.approx(expected, abs=0.03)
    assert found.by_column["error"].tolist() == pytest.approx([20 / 12**0.5] * 2, rel=0.03)
    assert found.hidden_cells == 3000


def test_hidden_cells_reach_neither_the_training_rows_nor_their_range():
    values = np.random.default_rng(0).normal(size=(60, 2))
    rows = Training.of(values, Schema.of_numbers("ab", values), groups=np.arange(60) // 3)
    for split in masked_splits(rows, Amputation("mnar", 0.5), 3, 1):
        fold, spy = split.fold(rows), Spy()
        fold.fills(spy)
        training, holed = spy.seen
        assert not np.isin(values[split.mask], np.vstack([training.values, holed])).any()
        assert [column.high for column in training.schema] == np.nanmax(training.values, axis=0).tolist()
        assert not np.isin(rows.groups[split.test], training.groups).any()


def test_a_real_difference_is_not_noise_and_no_difference_is(table):
    ranking = compare(table, imputer=["mean", "em", "em:ridge=true"]).ranking
    assert ranking["imputer"].tolist() == ["em", "em:ridge=true", "mean"]
    assert ranking["within_noise"].tolist() == [True, True, False]


def test_results_do_not_depend_on_the_cores_or_on_the_other_methods(table):
    one = compare(table, imputer="knn", repeats=1, jobs=1).ranking
    two = compare(table, imputer=["knn", SimpleImputer()], repeats=1, jobs=2).ranking.set_index("imputer")
    assert one["error"][0] == two["error"]["knn"]


@pytest.mark.parametrize(
    "settings", [{}, {"target": "died", "selector": "none", "model": "logistic,naive-bayes"}]
)
def test_a_failure_or_a_long_wait_is_a_row_with_a_reason(table, settings):
    compare(table, imputer="mean", **settings)  # Compiles the kernels, whose time would count.
    gate = threading.Event()
    failing, slow = Watched(broken), Watched(gate.wait)
    ranking = compare(table, imputer=["mean", failing, slow], time_limit=2, jobs=1, **settings).ranking
    gate.set()
    assert ranking.groupby("imputer")["reason"].unique().map(list).to_dict() == {
        "mean": [""],
        "watched": ["failed: RuntimeError: no luck"],
        "watched 3": ["ran out of time (2 s for one fit)"],
    }
    assert failing.calls.count("fit") == slow.calls.count("fit") == 1


@pytest.mark.parametrize("censored", [False, True])
def test_a_pipeline_scores_as_it_does_in_fit(table, censored):
    settings = {"time": "years", "horizon": 2.0} if censored else {}
    table = table.assign(years=np.random.default_rng(0).uniform(0, 8, len(table)))
    stages = {"imputer": "concept-mean", "selector": "t-test", "cleaner": "kmeans"}
    found = compare(table, "died", model="naive-bayes", **stages, **settings).comparison
    model = suture.Classifier(estimator="naive-bayes", **stages)
    expected = suture.fit(table, "died", model=model, repeats=1, **settings).evaluation
    for figure in ("auc", "log_loss"):
        assert found.ranking[figure][0] == pytest.approx(expected.figures.loc[figure, "value"], abs=1e-5)
    recalls = expected.by_class.xs("sensitivity", level="figure")["value"]
    assert found.by_class["recall"].tolist() == pytest.approx(recalls.tolist())


def test_the_nested_estimate_is_that_of_choosing_in_each_fold(table):
    stages = {"imputer": "mean", "selector": ["none", "t-test", "pca"]}
    found = compare(table, "died", model="naive-bayes,bayes-net", **stages).comparison
    model = suture.Classifier(estimator="naive-bayes,bayes-net", **stages)
    expected = suture.fit(table, "died", model=model, repeats=1).evaluation.figures
    np.testing.assert_allclose(found.nested, expected.loc[found.nested.index], atol=1e-5)
    assert sum(found.winners.values()) == 5


def test_each_fill_is_computed_once_a_fold(table):
    watched = Watched()
    compare(table, "died", imputer=watched, selector="none,pca", model="naive-bayes,bayes-net", folds=2)
    splits = 2 * (1 + 5)
    assert (watched.calls.count("fit"), watched.calls.count("fill")) == (splits, 2 * splits)


@pytest.mark.parametrize("settings", [{}, {"target": "died", "selector": "none", "model": "naive-bayes"}])
def test_a_stopped_run_resumes_for_the_same_data_and_settings_only(table, tmp_path, monkeypatch, settings):
    fits, fit = [], NormalFill.fit
    monkeypatch.setattr(NormalFill, "fit", lambda self, rows: fits.append(1) or fit(self, rows))

    def stop(*_):
        raise KeyboardInterrupt

    def go(frame=table, **changes):
        fits.clear()
        return compare(frame, output=tmp_path, imputer="normal", folds=2, repeats=1, **settings, **changes)

    expected = go().ranking.drop(columns="seconds", errors="ignore")
    changed = table.assign(bmi=table["bmi"].mask(table.index == table["bmi"].first_valid_index(), 25.55))
    with monkeypatch.context() as patch:
        patch.setattr("suture.tasks.compare.run._write", stop)
        for changes in ({}, {"seed": 1}, {"frame": changed}):
            with pytest.raises(KeyboardInterrupt):
                go(**changes)
            assert len(fits) == (12 if settings else 2)
    pd.testing.assert_frame_equal(go().ranking[expected.columns], expected)
    assert not fits
    assert not (tmp_path / CHECKPOINTS).exists()


def test_a_damaged_checkpoint_is_computed_again(table, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("suture.tasks.compare.run.clear_checkpoints", lambda _: None)
        expected = compare(table, output=tmp_path, imputer="em", repeats=1).ranking["error"][0]
    files = list((tmp_path / CHECKPOINTS).iterdir())
    for length, path in enumerate(files):
        path.write_bytes(path.read_bytes()[: 40 * length])
    assert len(files) == 5
    assert compare(table, output=tmp_path, imputer="em", repeats=1).ranking["error"][0] == expected


def test_a_checkpoint_is_never_unpickled(table, tmp_path, monkeypatch):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    with monkeypatch.context() as patch:
        patch.setattr("suture.tasks.compare.run.clear_checkpoints", lambda _: None)
        compare(table, output=tmp_path, imputer="mean", repeats=1)
    for path in (tmp_path / CHECKPOINTS).iterdir():
        np.savez(path, fills=np.array([Trap()]), seconds=0.0)
    assert compare(table, output=tmp_path, imputer="mean", repeats=1).ranking["error"][0] == pytest.approx(1)
    assert not (tmp_path / "sprung").exists()


def test_the_command_writes_tables_and_a_page_in_which_names_stay_text(table, tmp_path):
    table.rename(columns={"bmi": "=1+<b>x</b>"}).to_csv(tmp_path / "t.csv", index=False)
    said = run(
        "compare", tmp_path / "t.csv", "-o", tmp_path, "--imputer", "mean,em,concept-mean",
        "--rates", "10%,0.4", "--mechanism", "mcar,mnar", "--repeats", 1,
    )  # fmt: skip
    assert "Take em: it is clearly ahead" in said and "t.csv --imputer em -o" in said
    assert "concept-mean fills from the outcome" in said
    errors = pd.read_csv(tmp_path / "imputers_by_rate.csv").set_index(["imputer", "hiding", "rate"])["error"]
    assert (errors["em"] < errors["mean"]).tolist() == [True] * 4
    assert "'=1+<b>x</b>" in set(pd.read_csv(tmp_path / "imputers_by_column.csv")["column"])
    page = (tmp_path / "imputers.html").read_text(encoding="utf-8")
    assert page.count("<img") == 2
    assert "=1+&lt;b&gt;x" in page


def test_the_command_ranks_pipelines_for_several_classes(clinic_csv, tmp_path):
    said = run(
        "compare",
        clinic_csv,
        "--target",
        "smoking",
        "-o",
        tmp_path,
        "--imputer",
        "mean",
        "--model",
        "naive-bayes",
    )
    assert "with no selector" in said and "It has AUC" in said
    assert len(pd.read_csv(tmp_path / "pipelines_by_class.csv")) == 2 * 3
    assert "Recall by class" in (tmp_path / "pipelines.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rates 20", "such as 0.2 or 20%"),
        ("--rates lots", "not 'lots'"),
        ("--mechanism mcr", "Did you mean 'mcar'"),
        ("--model logistic", "--model needs an outcome"),
        ("--target died --rates 0.2", "Leave out --target"),
        ("--imputer kn", "Did you mean 'knn'"),
        ("--imputer concept-mean", "No method gave a result"),
        ("--use bmi --mechanism mar", "needs two columns"),
        ("--time-limit 0", "time limit above 0"),
    ],
)
def test_bad_input_is_refused_with_its_cause(clinic_csv, tmp_path, flags, message):
    assert message in run("compare", clinic_csv, "-o", tmp_path / "out", *flags.split(), expect=1)
    assert not (tmp_path / "out").exists()


def test_an_input_is_never_replaced(table, tmp_path):
    table.to_csv(tmp_path / "imputers.csv", index=False)
    assert "is an input" in run("compare", tmp_path / "imputers.csv", "-o", tmp_path, expect=1)


def test_a_group_is_found_in_any_case(clinic):
    table = clinic.table.assign(Ward=np.arange(240) // 4)
    assert set(suture.compare(table, group="ward", imputer="mean,normal", repeats=1).ranking["imputer"]) == {
        "mean",
        "normal",
    }


@pytest.mark.parametrize(("enough", "rows", "used"), [(10, None, 150), (900, None, 400), (900, 120, 120)])
def test_a_long_table_is_sampled_unless_a_class_is_rare(enough, rows, used, monkeypatch):
    monkeypatch.setattr("suture.tasks.compare.compared_rows._ENOUGH_ROWS", 150)
    monkeypatch.setattr("suture.tasks.compare.compared_rows._ENOUGH_OF_A_CLASS", enough)
    stages = {"imputer": "mean", "selector": "none", "model": "naive-bayes"}
    result = compare(suture.simulate_clinic(400).table, "died", rows=rows, folds=2, **stages)
    assert len(result.comparison.splits.rows) == used
    assert any(f"{used} rows drawn at random from 400" in n.text for n in result.notices) == (used < 400)
