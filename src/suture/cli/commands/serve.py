"""`suture serve`."""

from typing import Annotated, Any

from suture.cli.advice import advice_options, print_update
from suture.cli.console import out
from suture.cli.options import Horizons, ModelPath, flag


@advice_options
def serve(
    model: ModelPath,
    advice: Any,
    horizon: Horizons = None,
    host: Annotated[
        str, flag("ADDRESS", "Where to listen. Any but this machine's own needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, flag("N", "0 takes any free port.", min=0, max=65535)] = 8000,
    token: Annotated[
        str | None, flag("SECRET", "The password that every request must send.", envvar="SUTURE_TOKEN")
    ] = None,
) -> None:
    """Serve a page and a JSON API for one patient at a time.

    Example: suture serve out/model.suture

    Example: suture serve out/model.suture --port 8080 --threshold 0.2 --cost echo=40
    """
    from suture.estimators.loading import as_learner
    from suture.web.access import is_loopback
    from suture.web.server import serve

    classifier = as_learner(model)

    def announce(address: str) -> None:
        out.print(f"Serving at {address} until Ctrl-C. The API: {address}openapi.json", soft_wrap=True)
        print_update(classifier)
        if not is_loopback(host):
            out.print("Traffic is not encrypted. Put an HTTPS proxy in front.", style="yellow")

    serve(classifier, host=host, port=port, token=token, horizon=horizon, on_ready=announce, **advice)
