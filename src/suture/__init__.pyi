from .base.errors import SutureError as SutureError
from .base.errors import SutureWarning as SutureWarning
from .datasets.clinic import simulate_clinic as simulate_clinic
from .estimators.classifier import Classifier as Classifier
from .estimators.imputer import Imputer as Imputer
from .estimators.loading import load as load
from .tables.outcome import Outcome as Outcome
from .tables.reading import read as read
