"""The decision: certain answers first, then the smell, weighed by what the client has done."""

from flygate.gate.clients import Record, Standing
from flygate.gate.experience import Experience
from flygate.gate.lessons import Lessons
from flygate.gate.parts import landmarks
from flygate.gate.route import Route, names_secret
from flygate.gate.verdict import Finding, Reason

AVOID = 0.85  # Taught whiffs answer 1, and others 0 give or take 0.2.
APPROACH = 0.7
LOOKALIKE = 0.7
MIN_PAGES = 1  # Before this, the fly cannot tell a probe's smell from the site's own.

KNOWN: Finding = (Reason.KNOWN_PAGE, "The site is known to serve this page.", ())
_READER: Finding = (Reason.READER, "This client has been reading the site.", ())
_HOME: Finding = (Reason.KNOWN_PAGE, "The home page is open to all, so a wrongly denied reader can start over.", ())


class Decider:
    """Decides, and changes nothing."""

    def __init__(self, experience: Experience, lessons: Lessons, circuit: bool = True) -> None:
        self.experience, self.lessons, self.circuit = experience, lessons, circuit
        self.just_served: dict[str, float] = {}  # Known at once, before they are learned.
        self.blind = False  # No responses are arriving, so nothing self-taught could heal.

    def decide(self, route: Route, user_agent: str, record: Record, now: float) -> Finding:
        pattern, lessons = route.pattern, self.lessons
        if route.too_long:
            return Reason.TOO_LONG, "The path is longer than any server accepts.", ()
        lesson = lessons.by_path.get(pattern)
        # `/.git/../about` has the pattern `/about`, and a reward for that is no reward for a secret.
        if lesson and (lesson.kind == "punish" or not route.secret or names_secret(pattern)):
            reason = Reason.PUNISHED if lesson.kind == "punish" else Reason.REWARDED
            return reason, "An operator has {} this path, in lesson {}.", (reason, lesson.id)
        if route.secret:
            return Reason.SECRET, "Reflex: the path names a secret.", ()
        if lessons.by_robot and (lesson := lessons.about_agent(user_agent)) and lesson.kind == "punish":
            return (
                Reason.PUNISHED_ROBOT,
                "An operator has punished the robot {}, in lesson {}.",
                (lesson.robot, lesson.id),
            )
        if route.allowed:
            return Reason.ALLOWED_PATH, "The path is under a prefix in `allow`.", ()
        if pattern in self.experience.pages or pattern in self.just_served:
            return KNOWN
        if pattern == "/":
            return _HOME
        if self.circuit and lessons.by_path and (finding := self._by_lookalike(route)):
            return finding
        if lesson and lesson.robot:
            return Reason.REWARDED, "An operator has rewarded the robot {}, in lesson {}.", (lesson.robot, lesson.id)
        if self.blind:
            return Reason.UNREMARKABLE, "The gate sees no responses, so it denies only secrets and lessons.", ()
        standing = record.standing(now)
        return _READER if standing is Standing.READER else self._by_experience(route, standing)

    def aversion(self, route: Route) -> Finding | None:
        """What the site's own answers have taught against this path."""
        site = self.experience
        if route.is_media and not route.stack:
            return None
        if route.stack and site.lacks(route.stack):
            return Reason.FOREIGN_STACK, "Reflex: the path belongs to {}, which this site does not run.", (route.stack,)
        if self.circuit and len(site.pages) >= MIN_PAGES and site.avoidance.targets:
            marks = site.unfamiliar(route.pattern)
            response, mark = max(zip(site.avoidance.respond(marks), marks, strict=True), default=(0.0, ""))
            if response >= AVOID:
                return Reason.SMELL, "Avoidance MBONs answer {:.2f} to `{}`, which many probes share.", (response, mark)
        return None

    def _by_lookalike(self, route: Route) -> Finding | None:
        score, nearest = self.lessons.resemblance(route.pattern)
        if nearest is None or abs(score) < LOOKALIKE:
            return None
        reason = Reason.LOOKALIKE if score > 0 else Reason.REWARDED
        return reason, "It smells like {}, of lesson {}: the MBONs answer {:.2f}.", (nearest.path, nearest.id, score)

    def _by_experience(self, route: Route, standing: Standing) -> Finding:
        if route.is_courtesy:
            return Reason.FAMILIAR, "Any program may ask for this file.", ()
        if standing is not Standing.SUSPECT and route.is_entrance and self.experience.stacks_served["WordPress"]:
            return Reason.FAMILIAR, "The site runs WordPress, and this is one of its entrances.", ()
        # A stranger can make a reader's browser probe, so a reader keeps every ordinary address.
        if (standing is not Standing.MIXED or route.is_odd) and (finding := self.aversion(route)):
            return finding
        if standing is not Standing.SUSPECT:
            return Reason.UNREMARKABLE, "Nothing speaks against this path, and the client is {}.", (standing,)
        if self.circuit and (places := [mark for mark in landmarks(route.pattern) if "/" in mark]):
            response = min(self.experience.approach.respond(places))
            if response >= APPROACH:
                return Reason.FAMILIAR, "Approach MBONs answer {:.2f}: it smells like the site's pages.", (response,)
        return Reason.SUSPECT, "This client was caught probing, and the site is not known to serve this page.", ()
