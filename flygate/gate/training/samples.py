"""What the innate smell is trained on: which paths and User-Agents are scanners', and how much each matters."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from flygate.gate import tuning
from flygate.gate.request.flags import MEDIA
from flygate.gate.request.kinds import kind_of
from flygate.gate.training.apps import BROWSERS, CRAWLERS, PROGRAMS, Namer, apps
from flygate.gate.training.examples import PROBE, READER, Corpus, Example

PatternOf = Callable[[str], str]


def probe_weights(corpus: Corpus, pattern_of: PatternOf) -> dict[str, float]:
    """By pattern. What many sites are asked for matters most."""
    sites: Counter[str] = Counter()
    for log in corpus.logs.values():
        asks = sorted({(pattern_of(row.path), row.client) for row in log if row.label == PROBE})
        scanners = Counter(pattern for pattern, _ in asks)
        sites.update({pattern: round(count**tuning.REPEATS_POWER) for pattern, count in scanners.items()})
    for probe in corpus.probes:
        pattern = pattern_of(probe.path)
        sites[pattern] = max(sites[pattern], len(probe.logs) + probe.elsewhere)
    return {pattern: _weight_of(count) for pattern, count in sites.items()}


def page_weights(corpus: Corpus, pattern_of: PatternOf, fold: int | None) -> dict[str, float]:
    """By pattern. A `fold` leaves out some of the made-up apps' addresses."""
    paths = [path for site in corpus.links for path in site]
    paths += [row.path for log in corpus.logs.values() for row in log if row.label == READER]
    # Media are never denied, and a thousand of one site's images would vouch for `wp-content` everywhere.
    pages = {pattern: 1.0 for pattern in map(pattern_of, paths) if not kind_of(pattern) & MEDIA}
    # Links lead deep, but people open the sections above them too.
    sections: Counter[str] = Counter()
    for site in corpus.links:
        sections.update(sorted({_section(pattern_of(path)) for path in site}))
    pages |= {section: _weight_of(count) for section, count in sections.items() if count > 1}
    namer = Namer(random.Random(1), corpus.links)
    for pattern in map(pattern_of, _ordinary_addresses(namer, fold)):
        pages[pattern] = min(pages.get(pattern, 0) + 1, tuning.MOST_SITES)
    for pattern in map(pattern_of, _scripts(namer)):
        pages.setdefault(pattern, 1.0)
    return pages


def agent_weights(rows: Sequence[Example], label: int) -> dict[str, float]:
    """Scanners weigh as much as readers, so a User-Agent that both use smells of nothing."""
    visitors = sorted({(row.client, row.user_agent) for row in rows if row.label == label})
    clients = Counter(agent for _, agent in visitors)
    if label == READER:
        clients.update(dict.fromkeys((*BROWSERS, *CRAWLERS, *PROGRAMS), tuning.KNOWN_AGENT_CLIENTS))
    weights = {agent: count**tuning.REPEATS_POWER for agent, count in clients.items()}
    scale = tuning.AGENTS_WEIGHT / max(sum(weights.values()), tuning.FEWEST_AGENTS)
    return {agent: scale * weight for agent, weight in weights.items()}


def _ordinary_addresses(namer: Namer, fold: int | None) -> Iterator[str]:
    templates = [template for app in apps().values() if not app.is_odd for template in app.templates]
    for number, template in enumerate(templates):
        if fold is None or (number + fold) % tuning.TEMPLATES_SKIPPED:
            for _ in range(tuning.TERM_FILLINGS if "{t}" in template else tuning.FILLINGS):
                yield namer.request(template)[1]


def _scripts(namer: Namer) -> Iterator[str]:
    """Nearly all scripts in the lists are probes. Without others, `/recipes.php` would smell as `/shell.php` does."""
    templates = [template for app in apps().values() if app.is_odd for template in app.templates]
    for template in templates:
        if "{w}" in template and not template.startswith("/wp-"):
            for _ in range(tuning.FILLINGS):
                yield namer.request(template)[1]


def _weight_of(sites: int) -> float:
    return float(min(sites, tuning.MOST_SITES) ** tuning.SITES_POWER)


def _section(pattern: str) -> str:
    return "/" + pattern.split("/")[1]
