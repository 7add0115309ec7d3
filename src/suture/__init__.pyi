from .base.errors import SutureError as SutureError
from .base.errors import SutureWarning as SutureWarning
from .datasets.clinic import simulate_clinic as simulate_clinic
