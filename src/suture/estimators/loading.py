"""Opening a model file."""

from pathlib import Path

from suture.base.errors import SutureError
from suture.base.outputs import PathLike
from suture.engines.archive import read_archive
from suture.estimators.classifier import Classifier, ClassifierModel
from suture.estimators.imputer import Imputer, ImputerModel
from suture.methods.classifiers import equation  # noqa: F401  Registers its states; it has no name in a table.


def load(path: PathLike) -> Classifier | Imputer:
    """Open what `save` or ``suture fit`` wrote. No code in the file is run, whoever made it."""
    model = read_archive(Path(path))
    if isinstance(model, ClassifierModel):
        return Classifier.from_state(model)
    if isinstance(model, ImputerModel):
        return Imputer.from_state(model)
    raise SutureError(f"{path} holds neither a classifier nor an imputer. Give a file that `save` wrote.")


def load_classifier(path: PathLike) -> Classifier:
    model = load(path)
    if not isinstance(model, Classifier):
        raise SutureError(
            f"{path} holds an imputer, which gives no risks. Give a model that `suture fit` wrote."
        )
    return model
