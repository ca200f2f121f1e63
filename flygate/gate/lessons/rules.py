"""What the operator's lessons say about one request. The narrower lesson wins, and of two equals the later one."""

from collections.abc import Callable

from flygate.gate.lessons.index import LessonIndex, prefix_length
from flygate.gate.lessons.lesson import Lesson
from flygate.gate.request import flags
from flygate.gate.request.agents import MAX_USER_AGENT
from flygate.gate.request.secrets import names_secret
from flygate.gate.request.target import Target
from flygate.gate.scoring.reasons import Reason
from flygate.gate.scoring.verdict import Finding

_ROBOTS_TXT = Finding(Reason.FAMILIAR, "A punished robot may still read the site's rules.")
_PUNISHED = {"path": Reason.PUNISHED, "client": Reason.PUNISHED_CLIENT}
_BEAT_A_ROBOTS_REWARD = frozenset(
    {Reason.KNOWN_PAGE, Reason.LOOKALIKE, Reason.REWARDED, Reason.EXPOSURE, Reason.ALLOWED_PATH}
)


class SiteLessons:
    """The lessons for one site: its own `indexes` first, and then those for all sites.

    `admits(robot, address)` says whether a client may pass for the robot that it claims to be.
    """

    def __init__(self, indexes: tuple[LessonIndex, ...], admits: Callable[[str, str], bool]) -> None:
        self.indexes = indexes
        self._admits = admits

    def overruling(self, target: Target, judged: Reason, user_agent: str, client: str) -> Finding | None:
        """What holds instead of the reason that the gate `judged` by itself."""
        pattern, bits = target
        if bits & flags.TOO_LONG:
            return None
        about_client = self.about_client(client)
        if about_client and about_client.kind == "punish":
            return _finding(about_client)
        about_path = self.about_path(pattern)
        if about_path and not _would_open_another_secret(about_path, bits):
            return _finding(about_path)
        if judged is Reason.SECRET:
            return None
        if about_client and not bits & flags.SECRET:
            return _finding(about_client)
        about_agent = self.about_agent(user_agent, client)
        if about_agent and about_agent.kind == "punish":
            return _ROBOTS_TXT if pattern == "/robots.txt" else _finding(about_agent)
        # A rewarded robot is spared what the gate taught itself.
        if about_agent and judged not in _BEAT_A_ROBOTS_REWARD and not bits & flags.SECRET:
            return _finding(about_agent)
        return None

    def about_path(self, pattern: str) -> Lesson | None:
        for index in self.indexes:
            if lesson := index.paths.get(pattern):
                return lesson
            if index.masked_prefixes and (lesson := index.about_masked(pattern)):
                return lesson
        return None

    def about_client(self, address: str) -> Lesson | None:
        found = None
        for index in self.indexes:
            for lesson in index.about_client(address) if index.clients else ():
                if found is None or prefix_length(lesson.pattern) > prefix_length(found.pattern):
                    found = lesson
        return found

    def about_agent(self, user_agent: str, address: str) -> Lesson | None:
        """A reward counts only for the true robot, where that can be checked."""
        found: list[Lesson] = []
        for index in self.indexes:
            if index.robots or index.groups:
                found += index.about_agent(user_agent[:MAX_USER_AGENT])
        if len(found) > 1:
            found.sort(key=lambda lesson: (lesson.group is None, lesson.site is not None, lesson.time), reverse=True)
        for lesson in found:
            if lesson.kind == "punish" or self._admits(lesson.robot or user_agent, address):
                return lesson
        return None


def _would_open_another_secret(lesson: Lesson, bits: int) -> bool:
    """`/.git/../about` has the pattern `/about`, and a reward for that is no reward for a secret."""
    return lesson.kind == "reward" and bool(bits & flags.NAMED_SECRET) and not names_secret(lesson.pattern)


def _finding(lesson: Lesson) -> Finding:
    topic = lesson.topic
    reason = Reason.REWARDED if lesson.kind == "reward" else _PUNISHED.get(topic, Reason.PUNISHED_ROBOT)
    what = f"this {topic}" if topic in _PUNISHED else f"the {topic} {lesson.pattern}"  # A decision holds no address.
    return Finding(reason, f"An operator has {lesson.kind}ed {what}, in lesson {lesson.id}.", lesson.id)
