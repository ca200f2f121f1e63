"""What to do after a report, as commands to paste."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from flygate.logs.report import Report, denied_entries, leaks, option_words
from flygate.masking import PLACEHOLDER
from flygate.memory.ledger import DEFAULT_LOCATION
from flygate.text import printable

MAX_REWARDS = 5  # paths in one command
MAX_PATH = 200  # characters
NGINX_LOGS = "/var/log/nginx"
UNKNOWN_ORIGIN = "https://YOUR-SITE"
# The other options of `replay` mean nothing to `learn`.
SHARED_OPTIONS = ("memory", "allow", "trusted_proxies", "sites", "user_content", "weights", "log_format", "date_order")


class Step(NamedTuple):
    purpose: str
    commands: Sequence[str]


def replay_steps(report: Report) -> Iterator[Step]:
    yield from confirm_steps("replay", report)
    if report["safe"] == "no":
        yield from letting_in(report, "people", "Let these people in, and replay again:")
    elif report["safe"] == "check":
        yield from letting_in(report, "robots", "If these programs are welcome, let them in, and replay again:")
    if report["safe"] in ("yes", "check"):
        shared = {name: report["options"].get(name) for name in SHARED_OPTIONS}
        learn = command("learn", *report["logs"], *option_words(shared))
        yield Step("Teach the gate your site, and then mount it in your app or run it as a proxy:", [learn])
    elif report["safe"] == "unknown":
        yield Step(
            "Replay a log that has your readers and the site's statuses, such as:", [command("replay", NGINX_LOGS)]
        )


def confirm_steps(name: str, report: Report) -> Iterator[Step]:
    was_tried = report["options"].get("confirm")
    if not was_tried and any(each["can_be_confirmed"] for each in leaks(report)):
        origin = report["origin"] or UNKNOWN_ORIGIN
        yield Step(
            "Fetch the suspected files from your site, to see what they are:", [rerun(name, report, confirm=origin)]
        )


def letting_in(report: Report, kind: str, purpose: str) -> list[Step]:
    entries = denied_entries(report, kind)
    options = report["options"]
    steps = []
    if commands := list(rewards(entries, options["memory"])):
        again = rerun("replay", report, memory=options["memory"] or default_memory())
        steps.append(Step(purpose, [*commands, again]))
    if prefixes := list(dict.fromkeys(filter(None, map(users_prefix, entries))))[:MAX_REWARDS]:
        user_content = ",".join(filter(None, [options.get("user_content"), *prefixes]))
        purpose = "Only if your users choose the file names there, try this, and give the gate the same option:"
        steps.append(Step(purpose, [rerun("replay", report, user_content=user_content)]))
    if any(entry["reason"] == "password-guessing" for entry in entries):
        purpose = "If those who kept signing in are welcome, try it without holding guessers, as the gate then must:"
        steps.append(Step(purpose, [f"FLYGATE_HOLD_GUESSERS=off {rerun('replay', report)}"]))
    return steps or [Step("No lesson can safely open these paths. See each:", [f"{rerun('replay', report)} --full"])]


def default_memory() -> str:
    """Where `reward` writes if it is given none."""
    from flygate.gate import setting

    return without_password(setting("memory", None, DEFAULT_LOCATION))


def without_password(location: str) -> str:
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", location)


def rewards(entries: list[Report], memory: str | None) -> Iterator[str]:
    """One command for each site. A forged visit must not talk the owner into opening a secret."""
    wanted = [entry for entry in entries if can_be_rewarded(entry)]
    # A new memory knows no sites yet, so there a lesson is for all.
    pages = list(dict.fromkeys((entry["site"] if memory else "", entry["path"]) for entry in wanted))[:MAX_REWARDS]
    for site in dict.fromkeys(site for site, _ in pages):
        paths = [as_argument(path) for each, path in pages if each == site]
        yield command("reward", *paths, *option_words({"site": site, "memory": memory}))


def can_be_rewarded(entry: Report) -> bool:
    is_a_guess = entry["reason"] not in ("secret", "exposure", "too-long", "password-guessing")
    return is_a_guess and not entry["names_secret"] and is_whole(entry["path"])


def users_prefix(entry: Report) -> str:
    """For a file with a secret's name in a directory that users fill, as on a code host."""
    directory = entry["path"].rpartition("/")[0].partition("/.")[0].partition("/{id}")[0]
    is_users_file = entry["names_secret"] or entry["reason"] in ("secret", "exposure")
    is_plain = is_whole(directory) and as_argument(directory) == directory
    return directory if is_users_file and is_plain and directory.count("/") > 1 else ""


def is_whole(path: str) -> bool:
    """A lesson understands `{id}`, but not what masking has put in."""
    is_masked = PLACEHOLDER.search(path.replace("{id}", ""))
    return path.startswith("/") and len(path) < MAX_PATH and not is_masked


def as_argument(path: str) -> str:
    """Strangers chose it. Percent-encoded, it is the same path to the gate and only text to any shell."""
    return quote(path, safe="/{}")


def rerun(name: str, report: Report, **changes: str) -> str:
    return command(name, *report["logs"], *option_words(report["options"] | changes))


def command(*words: str) -> str:
    line = shlex.join(["flygate", *words])
    return printable(line, limit=len(line))
