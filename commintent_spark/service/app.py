"""The HTTP interface."""

import secrets
import traceback
from collections.abc import Awaitable, Callable
from datetime import datetime
from importlib.resources import files
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException as StarletteHTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from commintent_spark import __version__
from commintent_spark.errors import UserError
from commintent_spark.service.served_model import ServedModel, log
from commintent_spark.text.questions import is_a_question

MOST_BYTES = 1_000_000
_MOST_LISTED, _MOST_OPT_OUTS = 100, 1_000
_OPTIONS = {"top", "allow", "at_least"}
_A_POST = {"post_id": "p1", "author": "ben", "created_at": "2026-05-04T09:30:00Z", "text": "The pump is back"}


class Strict(BaseModel):
    # A misspelt at_least would otherwise make a bot speak every time.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Draft(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"author": "ada", "text": "Who knows this pump?"}]})

    author: str = Field(description="An id or a name")
    text: str | None = None
    group: str | None = None
    group_id: str | None = None
    thread_id: str | None = None
    reply_to_post: str | None = None
    hashtags: list[str] | None = None
    created_at: str | None = Field(None, description="Now, if left out")
    top: int = Field(10, ge=1, le=_MOST_LISTED)
    at_least: float | None = Field(None, ge=0, le=1, description="Keep only people who are this likely")
    allow: list[str] | None = Field(None, description="Ids or names of the only people to list")

    def ask(self, make: Callable[..., list[dict[str, Any]]]) -> list[Any]:
        return make(self.model_dump(exclude=_OPTIONS, exclude_none=True), **self.model_dump(include=_OPTIONS))


class Listed(BaseModel):
    model_config = ConfigDict(extra="allow")

    candidate: str
    rank: int
    score: float
    probability: float | None = None
    reason: str
    candidate_name: str | None
    candidate_handle: str | None


class Suggestions(BaseModel):
    suggestions: list[Listed]


class Answerers(BaseModel):
    answerers: list[Listed]
    is_question: bool = Field(description="Whether the text asks for help, and is no announcement")


class Observed(BaseModel):
    observed: bool = Field(description="False if it was left out, as private, deleted, opted out or already counted")


class OptOut(Strict):
    names: list[Annotated[str, Field(pattern=r"\S", max_length=500)]] = Field(
        min_length=1, max_length=_MOST_OPT_OUTS, description="Ids, names or addresses"
    )


class OptedOut(BaseModel):
    unmatched: list[str] = Field(description="Those that nobody has. Whoever comes later with one is left out too.")


class Health(BaseModel):
    status: str = "ok"
    tasks: list[str] | None = None
    history_until: datetime | None = None


def make_app(model: ServedModel, token: str) -> FastAPI:
    """Calls run in turn on the event loop, since a model answers one at a time and threads would only add delay."""

    def has_token(request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode())

    class Guarded(APIRoute):
        """The token is checked before the body is read, and no error is logged with its message."""

        def get_route_handler(self) -> Callable[[Request], Awaitable[Response]]:  # type: ignore[override]
            handle = super().get_route_handler()

            async def guarded(request: Request) -> Response:
                if not has_token(request):
                    advice = "Send the service's token as the header Authorization: Bearer TOKEN."
                    raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
                try:
                    return await handle(request)
                except UserError as error:
                    return _refusal(400, str(error))
                except RequestValidationError as error:
                    problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors())
                    return _refusal(422, " ".join(problems))
                except StarletteHTTPException:
                    raise
                except Exception as error:
                    log_failure(error)
                    return _refusal(500, "The service failed. Its log says where.")

            return guarded

    calls = APIRouter(route_class=Guarded, dependencies=[Depends(HTTPBearer())])

    @calls.post("/suggest")
    async def suggest(draft: Draft) -> Suggestions:
        """Whom a draft should @mention."""
        return Suggestions(suggestions=draft.ask(model.current.suggest))

    @calls.post("/route")
    async def route(question: Draft) -> Answerers:
        """Who will answer a question. Ask before it is observed."""
        return Answerers(answerers=question.ask(model.current.route), is_question=is_a_question(question.text or ""))

    @calls.post("/observe")
    async def observe(post: Annotated[dict[str, Any], Body(examples=[_A_POST])]) -> Observed:
        """Take in a row of posts or interactions, or what Slack's Events API sends."""
        return Observed(observed=model.observe(post))

    @calls.post("/opt-out")
    async def opt_out(request: OptOut) -> OptedOut:
        """Erase people, and leave them out from now on. It is on disk before the answer comes."""
        return OptedOut(unmatched=model.opt_out(*request.names))

    # Telemetry could carry a request's text to a collector.
    quiet = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)
    app = FastAPIOffline(title="commintent", version=__version__, redoc_url=None, telemetry=quiet)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MOST_BYTES)
    app.include_router(calls)

    @app.get("/health", response_model_exclude_none=True)
    async def health(request: Request) -> Health:
        """Without the token, it says only that the service is up."""
        current = model.current
        return (
            Health(tasks=list(current.model.predictors), history_until=current.history_until)
            if has_token(request)
            else Health()
        )

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse((files(__package__) / "try.html").read_bytes())

    return app


def log_failure(error: BaseException) -> None:
    """Without its message, which may quote a post."""
    log.error("%s in\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


def _refusal(status: int, detail: str) -> Response:
    # A lone surrogate that it quotes could not be encoded.
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
