"""What the API answers. Times are seconds since 1970."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from flygate.gate import Kind


class Answer(BaseModel):
    """Fields that the gate adds are passed on."""

    model_config = ConfigDict(extra="allow")


class Problem(Answer):
    error: str
    field: str | None = Field(None, description="Where a lesson's subject belongs, if it was given in another field.")


class _Lesson(Answer):
    kind: Kind
    pattern: str = Field(description="What was really learned: a normalised path, a name or a network.")
    path: str | None
    robot: str | None
    client: str | None
    group: str | None
    site: str | None = Field(description="Null for all sites, and empty for the default one.")
    description: str = Field(description="What it is about, and where, in words.")
    note: str
    author: str
    time: float
    expires: float | None


class Listed(_Lesson):
    id: str
    expired: bool
    overridden_by: str | None = Field(description="The id of the later lesson that counts instead.")


class Decision(Answer):
    id: str
    time: float
    verdict: Literal["allow", "deny"] = Field(description="The judgement, whether or not it was `enforced`.")
    enforced: bool | None = Field(description="False for a denial that shadow mode let through. Null if not known.")
    guessed: bool = Field(description="A denial that Continue may lift.")
    reason: str
    explanation: str
    score: float | None = Field(description="Null for a certain answer.")
    lesson: str | None = Field(description="The id of the lesson that decided.")
    decided_by: Listed | None = Field(None, description="That lesson, unless it has been undone.")
    retry_after: float = Field(0, description="Seconds that a held password guesser was told to wait.")
    site: str
    method: str
    pattern: str = Field(description="With private values masked.")
    user_agent: str
    client: str = Field(description="A keyed hash of the address, which `forget` accepts.")
    visitor: str = Field(description="The same with the User-Agent, which `explain` accepts as its `client`.")
    novelty: float = Field(description="From 0 to 1: how new the path smelled to the worker that allowed it.")


class Change(Decision):
    would: Literal["allow", "deny"]


class Decisions(Answer):
    decisions: list[Decision] = Field(description="Newest first.")
    total: int | None = Field(description="With `lesson`: how many match, beyond `limit` too.")


class Taught(_Lesson):
    id: str | None = Field(description="Null in a dry run.")
    dry_run: bool
    conflicts: list[str] = Field(description="Why the lesson needs `force`.")
    known_pages: list[str] = Field(description="Pages that the site serves and the lesson denies.")
    recent_requests: list[Change] = Field(description="In a dry run, those whose verdict would change.")
    repeated: bool = Field(description="The gate already held this lesson, so none was added.")
    overrides: list[str] = Field(description="The ids of earlier lessons that no longer count.")
    durable: bool = Field(description="Whether it would survive a crash of the memory's server.")
    new_memory: bool = Field(description="The memory was created a short while ago.")
    warnings: list[str] = Field(description="Sentences to show: on the lesson's reach, and on the memory.")


class LessonPage(Answer):
    lessons: list[Listed] = Field(description="Newest first.")
    total: int = Field(description="How many match the filter.")
    next_offset: int | None


class Undone(Answer):
    undone: str | None = Field(description="The lesson's id. Null in a dry run.")
    remaining: list[Listed] = Field(description="Other lessons about the same thing, which count without this one.")
    explanation: str | None = Field(description="What holds from now on. Null in a dry run.")


class Forgotten(Answer):
    forgotten: str = Field(description="The client, or `all`.")
    found: bool = Field(description="False if the gate had no record of the client.")


class CurrentMode(Answer):
    mode: str


class Whiff(Answer):
    text: str
    kind: str = Field(description="Which part of the request it is.")
    memory: str = Field(description="The compartment with the largest part of the response.")
    receptors: list[float]
    kenyon_cells: list[int] = Field(description="The active ones.")
    response: float = Field(description="In log-odds. Above 0 it smells of a scanner.")
    mbons: dict[str, float] = Field(description="Each compartment's part of the response.")


class Term(Answer):
    name: str
    label: str
    share: float = Field(description="In log-odds. The shares add up to the score.")


class Explanation(Answer):
    verdict: Literal["allow", "deny"]
    reason: str
    sentence: str = Field(description="What the reason means.")
    explanation: str = Field(description="How it applies to this request.")
    lesson: str | None = Field(description="The id of the lesson that decides.")
    decided_by: Listed | None = Field(description="That lesson.")
    retry_after: float = Field(0, description="Seconds until a held password guesser may try again.")
    caveat: str = Field(description="For a request that is allowed, but whose answer is withheld. Otherwise empty.")
    score: float = Field(description="The log-odds that this is a scanner's request.")
    threshold: float = Field(description="A higher score is denied.")
    certain: bool = Field(description="The score did not decide.")
    terms: list[Term]
    site: str
    pattern: str
    known_page: bool
    reflex: str | None
    client: dict[str, object]
    nearest_lesson: dict[str, object] | None
    resemblance: float
    whiffs: list[Whiff]


class Anatomy(Answer):
    receptors: list[str]
    kenyon_cells: dict[str, int] = Field(description="How many there are of each class, in the order of their numbers.")


class Exposure(Answer):
    site: str
    path: str = Field(description="As it was spelled, with private values masked.")
    confirmed: bool = Field(description="The gate has seen the file. Otherwise it is only suspected.")
    grade: Literal["secret", "revealing", "unknown"] = Field(description="Unknown while it is only suspected.")
    what: str = Field(description="What the file is, such as `a database dump`. Empty unless it is confirmed.")
    summary: str = Field(description="What it is and who had it, in sentences.")
    count: int = Field(description="How often somebody got it.")
    stopped: int = Field(description="How often the gate kept it from somebody.")
    first: float
    last: float
    state: Literal["open", "closed", "public"] = Field(description="Closed if it is punished, public if rewarded.")
    lesson: str | None = Field(description="The id of the lesson that closed it or made it public.")
    decided_by: Listed | None = Field(description="That lesson.")


class Exposures(Answer):
    exposures: list[Exposure] = Field(description="The open ones first, and then the worst first.")


class Continue(Answer):
    time: float
    site: str
    pattern: str
    denial_id: str
    user_agent: str


class Continues(Answer):
    continues: list[Continue] = Field(description="Newest first.")
    total: int = Field(description="How many the memory still holds. `stats` counts them all.")


class Address(Answer):
    address: str
    since: float
    expires: float
    why: str


class Addresses(Answer):
    addresses: list[Address] = Field(description="Newest first.")
    total: int
    listing: bool = Field(description="Whether the gate lists addresses now. It does only while it enforces.")


class Group(Answer):
    name: str
    description: str
    caution: str = Field(description="Who else a punishment would deny, if anyone.")
    robots: list[str]


class Groups(Answer):
    groups: list[Group]


class Minute(Answer):
    time: int
    allowed: int
    denied: int
    unenforced: int


class Worker(Answer):
    id: str
    time: float = Field(description="Of its last report. An idle or stopped worker sends none.")
    requests: int
    synapses: str = Field(description="A digest, equal in workers that have learned the same.")


class Storage(Answer):
    ok: bool
    location: str
    error: str | None
    durable: bool = Field(description="Whether a lesson would survive a crash of the memory's server.")
    new: bool = Field(description="The memory was created a short while ago.")
    dropped: int = Field(description="Self-taught entries that this worker could not use. They are learned again.")
    warnings: list[str] = Field(description="Sentences to show, where it is new or not durable.")


class Totals(Answer):
    requests: int
    allowed: int
    denied: int = Field(description="With those that were `unenforced`.")
    unenforced: int = Field(description="Denials that shadow mode let through.")
    continued: int = Field(description="Uses of Continue.")
    reasons: dict[str, int]
    known_pages: int


class Stats(Totals):
    time: float
    mode: str
    covers: Literal["all workers", "this worker"] = Field(description="Only this worker while storage is down.")
    site: str | None = Field(description="The one that these figures are for. Null for all.")
    sites: list[str] = Field(description="The named ones.")
    by_site: dict[str, Totals]
    denying_reasons: list[str]
    sentences: dict[str, str] = Field(description="What each reason means.")
    timeline: list[Minute] = Field(description="The recent minutes that had traffic, oldest first.")
    lessons: int
    open_exposures: int
    workers: list[Worker]
    storage: Storage
    sees_responses: bool = Field(description="False for a forward-auth gate.")
    fed: bool = Field(description="Whether responses reach the gate, directly or from a log.")
