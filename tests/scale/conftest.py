import pytest

from suture import Classifier, simulate_clinic

COLUMNS = ["patient_id", "age", "sex", "bmi", "smoking", "creatinine", "urea", "died"]


@pytest.fixture(scope="session")
def rows():
    return simulate_clinic(3_000, seed=2).table[COLUMNS]


@pytest.fixture(scope="session")
def model(rows):
    training = rows.head(300)
    return Classifier(estimator="logistic", random_state=0).fit(training[COLUMNS[1:-1]], training["died"])


@pytest.fixture
def stream(monkeypatch):
    """Call it to make every file large, with a sample of 500 rows and chunks of 700."""

    def begin():
        monkeypatch.setattr("suture.tables.reading.streaming.row_size", lambda *_: 1)
        monkeypatch.setattr("suture.tables.reading.streaming.SAMPLE_CELLS", 500)
        monkeypatch.setattr("suture.tables.reading.streaming.CHUNK_CELLS", 700)
        monkeypatch.setattr("suture.tables.files.streams.LARGE_BYTES", 0)
        monkeypatch.setattr("suture.tables.files.streams.LARGE_CELLS", 0)

    return begin
