"""`suture serve`: listen on an address, and answer until stopped."""

import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.util import find_spec

from suture.base import progress
from suture.base.errors import SutureError
from suture.base.outputs import PathLike
from suture.base.parallel import using_jobs
from suture.base.questions import heed
from suture.base.settings import Setting
from suture.estimators.learner import Learner
from suture.estimators.loading import as_learner
from suture.outcomes.horizons import Horizons
from suture.tasks.predict.advice.adviser import TOLERANCE
from suture.tasks.predict.models import adviser_for, horizon_doubts
from suture.web.access import Access
from suture.web.bedside.answers import consult
from suture.web.bedside.form import Form


def serve(
    model: Learner | PathLike,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    horizon: Horizons = None,
    threshold: float | None = None,
    costs: Mapping[str, float] | None = None,
    tolerance: float = TOLERANCE,
    on_ready: Callable[[str], object] = print,
) -> None:
    """Do what ``suture serve`` does, until Ctrl-C.

    Parameters
    ----------
    model : Classifier, Regressor or path
        A fitted model, or its file.
    host : str, default="127.0.0.1"
    port : int, default=8000
    token : str, default=None
        The secret that each request must give. It is required where other machines could connect.
    horizon : float or list of float, default=None
        Any times within the follow-up; by default the model's own. A request may ask for another.
    threshold : float, default=None
    costs : mapping of str to float, default=None
    tolerance : float, default=0.05
        These three are as in `predict`.
    on_ready : callable, default=print
        It is given the page's address.

    Examples
    --------
    >>> serve("out/model.suture", threshold=0.2)  # doctest: +SKIP
    http://127.0.0.1:8000/
    """
    if not all(map(find_spec, ("fastapi", "uvicorn"))):
        raise SutureError("Serving needs FastAPI and uvicorn. Install them: pip install 'suture[serve]'")
    import uvicorn

    from suture.web.app import build_app

    access = Access.of(host, token)
    adviser = adviser_for(as_learner(model, horizon), threshold, costs, tolerance)
    heed(horizon_doubts(adviser.model))
    config = uvicorn.Config(
        build_app(adviser, access),
        log_level="critical",
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=1,
    )
    with (
        _listen(host, port) as listener,
        using_jobs(None),
        progress.listening(None),
        suppress(KeyboardInterrupt),
    ):
        consult(adviser, Form(adviser.model), {})  # Warm up, so the first request is not slow.
        on_ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/")
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise SutureError(
            f"Cannot listen on {host}, port {port}: {cause}. "
            f"Give another {Setting('port')} or {Setting('host')}."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Nagle's algorithm delays replies 40 ms.
    return listener
