"""What an operator may send, and its limits. The API, its OpenAPI document and the commands share these models."""

import ipaddress
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from flygate.errors import InputError
from flygate.gate import MAX_NOTE, MAX_PATH, MAX_USER_AGENT, LessonRequest, Reason
from flygate.text import printable

MAX_BODY = 4 << 20
MAX_LIST = 10_000
MAX_PAGE = 1_000
MAX_ERRORS_SHOWN = 5
MAX_ERRORS_READ = 1_000
LAST_TIME = 253_402_300_799  # The end of the year 9999. A time given in milliseconds lies beyond it.


def _as_epoch(value: object) -> object:
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"\d{9,}(\.\d+)?", value):
        return float(value)
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        raise ValueError("expected an ISO 8601 time, such as 2030-01-31T12:00Z, or seconds since 1970") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def denial_id_in(text: str) -> str:
    """A denial's id, alone or in the words that it was printed with."""
    text = text.strip().lower()
    found = re.search(r"\b[0-9a-f]{10}\b", text)
    return found[0] if found else text


Time = Annotated[float, Field(ge=0, le=LAST_TIME), BeforeValidator(_as_epoch, json_schema_input_type=float | str)]
PathText = Annotated[str, Field(max_length=MAX_PATH, examples=["/old-panel/setup.cfm"])]
AgentText = Annotated[str, Field(max_length=MAX_USER_AGENT, examples=["GPTBot"])]
Word = Annotated[str, Field(max_length=256)]
Site = Annotated[Word | None, Field(description="A site's name or alias. Empty is the default site, and null is all.")]
DenialId = Annotated[str, Field(max_length=MAX_NOTE), AfterValidator(denial_id_in)]
PageSize = Annotated[int, Field(ge=1, le=MAX_PAGE)]
DryRun = Annotated[bool, Field(description="Show what would change, and change nothing.")]
Force = Annotated[bool, Field(description="Give the lesson in spite of its conflicts.")]


class Query(BaseModel):
    """Unknown names are refused: a misspelt `dry_run` must not give a real lesson."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Body(Query):
    model_config = ConfigDict(strict=True)


class NoQuery(Query):
    pass


class Flags(Query):
    dry_run: DryRun = False
    force: Force = False


class LessonFields(Body):
    """A lesson as it is asked for."""

    path: PathText | None = None
    user_agent: AgentText | None = None
    client: Word | None = Field(None, description="An address or a network.", examples=["203.0.113.0/24"])
    group: Word | None = Field(None, description="A group of robots, from `GET groups`.", examples=["ai-crawler"])
    site: Site = None
    note: Annotated[str, Field(max_length=MAX_NOTE)] | None = None
    expires: Time | None = Field(None, description="ISO 8601 (UTC unless it names a zone), or seconds since 1970.")
    expires_in: Annotated[float, Field(gt=0, le=100 * 366 * 86_400)] | None = Field(None, description="Seconds.")
    force: Force = False

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not any((text or "").strip() for text in (self.path, self.user_agent, self.client, self.group)):
            raise ValueError("a lesson needs a path or a user_agent, or else a client or a group")
        if self.expires is not None and self.expires_in is not None:
            raise ValueError("give expires or expires_in, not both")
        return self

    def as_request(self, force: bool = False) -> LessonRequest:
        expires = self.expires if self.expires_in is None else time.time() + self.expires_in
        scope = {"client": self.client, "group": self.group, "site": self.site}
        return LessonRequest(self.path, self.user_agent, self.note or "", expires, self.force or force, **scope)


class NewLesson(LessonFields):
    """About a path, a user_agent, a client or a group. With a path, the user_agent is not learned."""

    dry_run: DryRun = False


NewLessons = Annotated[list[NewLesson], Field(min_length=1, max_length=MAX_LIST, fail_fast=True)]


class Question(Body):
    """A request to judge, without learning from it."""

    path: PathText = "/"
    user_agent: Annotated[str, Field(max_length=MAX_PATH)] | None = None
    method: Annotated[str, StringConstraints(min_length=1, max_length=32, to_upper=True)] = "GET"
    client: Word | None = Field(None, description="An address, or a decision's `visitor`. By default a new one.")
    site: Word | None = Field(None, description="By default the site of a whole URL, or else the default site.")

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if "path" not in self.model_fields_set and self.user_agent is None:
            raise ValueError("give a path or a user_agent to explain")
        return self


class Forget(Body):
    """Either `client` or `all`."""

    client: Word | None = Field(None, description="An address, or a decision's `client`.", examples=["203.0.113.7"])
    all: bool = Field(False, description="Everything self-taught. The operator's lessons stay.")

    @field_validator("client")
    @classmethod
    def _names_a_client(cls, client: str | None) -> str | None:
        if client is not None and not re.fullmatch("[0-9a-f]{16}", client):
            ipaddress.ip_address(client)
        return client

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if (self.client is not None) == self.all:
            raise ValueError("say what to forget: either one client, or all")
        return self


class Mode(Body):
    mode: Literal["enforce", "shadow"]


class ExposedPath(Body):
    path: PathText
    site: Word | None = Field(None, description="Needed only if several sites have this exposure.")


class Undo(Query):
    id: Word
    dry_run: DryRun = False


class SiteFilter(Query):
    site: Site = None


class Newest(Query):
    limit: PageSize = 100


class ExposureFilter(SiteFilter):
    state: Literal["open", "closed", "public"] | None = None


class ContinueFilter(SiteFilter, Newest):
    pass


class LessonFilter(SiteFilter, Newest):
    kind: Literal["punish", "reward"] | None = None
    q: Word = Field("", description="Text to find in the pattern, the note or the id.")
    offset: Annotated[int, Field(ge=0, le=1 << 31)] = 0


class DecisionFilter(SiteFilter, Newest):
    id: DenialId | None = Field(None, description="The id that a denied reader was shown.")
    verdict: Literal["allow", "deny"] | None = None
    reason: Reason | None = None
    client: Word | None = Field(None, description="An address, or a decision's `client`.")
    review: Literal["novel", "borderline"] | None = Field(None, description="Those worth a look, one for each path.")
    q: Word = Field("", description="Text to find in the pattern, User-Agent, explanation, id or client.")
    lesson: Word | None = Field(None, description="The id of the lesson that decided.")
    since: Time | None = None


def causes(error: ValidationError) -> str:
    """One line that names each field at fault. It does not repeat the input, which may be large."""
    if error.error_count() > MAX_ERRORS_READ:  # Pydantic lists all or none, and all would take seconds.
        return f"{error.error_count():,} fields are unknown or wrong"
    found = []
    for fault in error.errors(include_url=False, include_input=False)[:MAX_ERRORS_SHOWN]:
        place = ".".join(printable(str(step), 40) for step in fault["loc"])
        message = "no such field" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        found.append(f"{place}: {message}" if place else message)
    return "; ".join(found)


@contextmanager
def validating(place: str = "") -> Iterator[None]:
    """Turn pydantic's errors into ours."""
    try:
        yield
    except ValidationError as error:
        raise InputError(f"{place}{causes(error)}") from None
