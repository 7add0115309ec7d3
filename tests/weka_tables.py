"""The five tables on which the classifiers are held against Weka. benchmarks/weka.py records its side."""

from pathlib import Path

import numpy as np
import pandas as pd

from suture.estimators.chain import Chain
from suture.methods.classifiers import CLASSIFIERS
from suture.methods.contracts import Training
from suture.methods.imputers import IMPUTERS
from suture.tables.matrix.encoding import encode, infer_schema
from suture.tasks.reproduce.studies.weka_folds import weka_splits

TABLES = ("pima", "wbc", "hepatitis", "heart_uci", "dermatology")
RECORD = Path(__file__).parent / "methods" / "weka.json"


def load(folder, title):
    frame = pd.read_csv(folder / f"{title}.csv")
    labels = pd.factorize(frame.pop(frame.columns[-1]), sort=True)[0]
    schema = infer_schema(frame)[0]
    return Training.of(encode(frame, schema), schema, labels=labels)


def accuracy(name, table):
    """In per cent, uncalibrated, on Weka's ten folds. A classifier that needs fills gets means and modes."""
    method = CLASSIFIERS.build(name)
    chain = Chain(method, None if method.takes_gaps else IMPUTERS.build("mean"))
    right = [
        chain.fit(table.take(train)).predict(table.values[test]).argmax(axis=1) == table.labels[test]
        for train, test in weka_splits(table.labels)
    ]
    return 100 * np.concatenate(right).mean()
