"""The routes: the page, and the JSON API that it calls."""

import asyncio
import json
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from suture.base import progress
from suture.tasks.predict.advice.adviser import Adviser
from suture.tasks.predict.table import describe_rule
from suture.web.access import Access
from suture.web.bedside import answers
from suture.web.bedside.curves import HORIZON, asked_for
from suture.web.bedside.form import FieldError, Form, Record
from suture.web.bedside.schemas import schemas_of
from suture.web.bedside.uploads import ScoredFile, score_file
from suture.web.guard import Guard, Refusal, answer, read_body
from suture.web.page import page, script
from suture.web.spec import file_operation, patient_operation, with_token

MOST_PATIENT_BYTES = 256 * 2**10
MOST_FILE_BYTES = 20 * 2**20

_SCRIPTS = ("bedside.js", "curve.js", "form.js", "views.js", "words.js")


def build_app(adviser: Adviser, access: Access) -> FastAPI:
    """An ASGI application for one model."""
    form = Form(adviser.model)
    app = FastAPI(
        title="suture",
        version=version("suture"),
        description=f"{describe_rule(adviser.model, adviser.rule.threshold)} "
        "For research; not a medical device.",
        docs_url=None,  # These two pages load scripts from another site.
        redoc_url=None,
        exception_handlers=dict.fromkeys((FieldError, RequestValidationError, HTTPException), _refuse),
    )
    app.add_middleware(Guard, access=access)
    _add_page(app, page(adviser, form, MOST_FILE_BYTES))
    _add_api(app, adviser, form)
    if access.token:
        app.openapi_schema = with_token(app.openapi())
    return app


def _add_page(app: FastAPI, html: str) -> None:
    def add(path: str, text: str, media_type: str) -> None:
        @app.get(path, include_in_schema=False)
        async def send() -> Response:
            return Response(text, media_type=media_type)

    add("/", html, "text/html")
    for name in _SCRIPTS:
        add(f"/{name}", script(name), "text/javascript")


def _add_api(app: FastAPI, adviser: Adviser, form: Form) -> None:
    one_file_at_a_time = asyncio.Lock()
    word, (risk_schema, advice_schema) = adviser.model.kind.output_word, schemas_of(adviser.model)

    def adviser_in(request: Request) -> Adviser:
        return asked_for(adviser, request.query_params.getlist(HORIZON))

    async def record_in(request: Request) -> Record:
        return form.checked(_parsed(await read_body(request, MOST_PATIENT_BYTES)))

    @app.post(f"/api/{word}", name=word, response_model=risk_schema, **patient_operation(form))
    async def risk(request: Request) -> Response:
        """The model's answer for one patient. Any field may be null or left out."""
        record, asked = await record_in(request), adviser_in(request)
        if (values := form.read_plain(record)) is not None:  # Quicker than a hand-over to a thread.
            return answer(answers.plain_risk(asked, form, values))
        return answer(await run_in_threadpool(answers.risk, asked, form, record))

    @app.post("/api/advice", response_model=advice_schema, **patient_operation(form))
    async def advice(request: Request) -> Response:
        """The same, with what the gaps leave open, the assumed values, the reasons and the next test."""
        record, asked = await record_in(request), adviser_in(request)
        return answer(await run_in_threadpool(answers.consult, asked, form, record))

    @app.post("/api/file", response_model=ScoredFile, **file_operation(form))
    async def file(
        request: Request,
        name: Annotated[str, Query(max_length=255, description="Its ending tells the format.")] = "table.csv",
    ) -> Response:
        """Advice for each row of a table. The body is the file itself."""
        content = await read_body(request, MOST_FILE_BYTES)
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise FieldError(
                "file", "Send the file itself and not a form, as in curl --data-binary @ward.csv."
            )
        async with one_file_at_a_time:
            with progress.interruptible():  # Or Ctrl-C would wait for the whole file.
                return answer(await run_in_threadpool(score_file, adviser_in(request), name, content))


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body, object_pairs_hook=_without_repeats)
    except FieldError:
        raise
    except (ValueError, RecursionError):
        raise FieldError(None, 'The body is not JSON. Send an object such as {"age": 61}.') from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for name, value in pairs:
        if name in record:
            raise FieldError(name, f"'{name}' is given twice. Give one value.")
        record[name] = value
    return record


async def _refuse(_: Request, error: Any) -> Response:
    if isinstance(error, FieldError):
        return answer(Refusal(str(error), "body" if error.field is None else error.field), 422)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return answer(Refusal(f"'{first['loc'][-1]}': {first['msg']}.", str(first["loc"][-1])), 422)
    return answer(Refusal(f"{error.detail}. See /openapi.json.", "path"), error.status_code, error.headers)
