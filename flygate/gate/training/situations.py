"""Simulated situations that few logs have: programs, uploads, stale links and shared addresses, amid real scans.

They only supply examples. The fit finds the evidence that tells their readers from their scanners.
"""

from flygate.gate.training.apps import BROWSERS, CRAWLERS, apps
from flygate.gate.training.examples import PROBE, UNSURE
from flygate.gate.training.stage import Stage
from flygate.gate.tuning import BACKGROUND


def strangers(stage: Stage) -> None:
    """Deep links into a young site."""
    first, *others = stage.links
    for _ in range(3):
        stage.browse(stage.client(), [first])
    stage.noise()
    for link in others[:8]:
        stage.ask(stage.client(), link)


def ordinary_app(stage: Stage) -> None:
    app = stage.dice.choice([app for app in apps().values() if not app.is_odd])
    stage.settle()
    for _ in range(5):
        client = stage.program() if app.is_for_programs else stage.client()
        for template in stage.dice.sample(app.templates, stage.dice.randint(1, 4)):
            method, path = stage.namer.request(template)
            stage.ask(client, path, stage.dice.choice((200, 200, 200, 200, 302, 401, 404)), method)
    for _ in range(2):  # A botnet sends one from each address.
        stage.probe(stage.client())


def scripted_app(stage: Stage) -> None:
    """Its own pages look like probes. A reader meets the first of them, and strangers and scanners follow."""
    name, app = stage.dice.choice([pair for pair in apps().items() if pair[1].is_odd])
    stage.settle(8)
    stage.earlier_visits = min(stage.earlier_visits, 50)  # An older site would have served its scripts long since.
    for _ in range(stage.dice.choice((1, 1, 2, 6))):
        reader = stage.follow_links(stage.browse(stage.client()))
        for template in app.templates[:4] if name == "wordpress" else stage.dice.sample(app.templates, 3):
            method, path = stage.namer.request(template)
            stage.ask(reader, path, 200, method)
    stage.noise()
    stage.try_entrances([each for each in app.templates if each[0] == "/" and "{" not in each])
    for _ in range(4):
        client = stage.client()
        # Nobody's first request is for the inside of an admin area.
        entrances = [each for each in app.templates if "admin/" not in each]
        for template in [stage.dice.choice(entrances), *stage.dice.sample(app.templates, 2)]:
            method, path = stage.namer.request(template)
            stage.ask(client, path, 200, method)
            stage.follow_links(client, path)


def young_scripted_site(stage: Stage) -> None:
    """It has shown which kind of script it runs, and strangers arrive at others of that kind."""
    ending = stage.dice.choice(("php", "php", "php", "aspx", "jsp"))
    for _ in range(stage.dice.choice((1, 3, 6))):
        stage.browse(stage.client(), [stage.namer.fill("/{w}.") + ending])
    stage.noise()
    for template in ("/{w}/{t}.", "/{w}/{w}.", "/{t}."):
        stage.ask(stage.client(), stage.namer.fill(template) + ending)
    for _ in range(4):
        stage.probe()


def owner_signs_in(stage: Stage) -> None:
    """Nobody has yet been to the back of a WordPress site."""
    for _ in range(3):
        stage.browse(stage.client(), map(stage.namer.fill, apps()["wordpress"].templates[: stage.dice.randint(2, 4)]))
    stage.noise()
    stage.try_entrances(["/wp-login.php", "/wp-admin/"])
    owner = stage.client()
    if stage.dice.random() < 0.7:
        stage.ask(owner, "/wp-admin/", 302)
    for method, path, status in (
        ("GET", "/wp-login.php", 200),
        ("POST", "/wp-login.php", 302),
        ("GET", "/wp-admin/", 200),
    ):
        stage.ask(owner, path, status, method)
    stage.ask(owner, stage.namer.fill("/wp-admin/{w}.php"))


def new_section(stage: Stage) -> None:
    """Files of a new type appear on an old site, and only strangers ask for them."""
    stage.settle(200)
    template = (
        stage.namer.fill("/{w}/") + "{w}." + stage.dice.choice(("php", "php", "aspx", "jsp", "xml", "json", "zip"))
    )
    for number in range(12):
        stage.ask(stage.client(), stage.namer.fill(template), weight=min(0.1 + number / 6, 1))


def files_of_any_type(stage: Stage) -> None:
    """Downloads, examples, or a source browser."""
    stage.settle()
    folder = stage.namer.fill(
        stage.dice.choice(
            "/{w} /dl /downloads /examples /pub/{w} /docs/{w} /{w}/{w}/blob/main /{w}/{w}/src/master /raw/{w}".split()
        )
    )
    stage.browse(
        stage.client(),
        [f"{folder}/", *(f"{folder}/{stage.namer.file()}" for _ in range(stage.dice.choice((1, 2, 3, 40))))],
    )
    for _ in range(5):
        inner = stage.namer.fill("/{w}") if folder.count("/") > 2 and stage.dice.random() < 0.4 else ""
        stage.ask(
            stage.client() if stage.dice.random() < 0.8 else stage.program(), f"{folder}{inner}/{stage.namer.file()}"
        )
    for _ in range(4):
        stage.probe()


def uploads(stage: Stage) -> None:
    """A program checks for each file, and then creates it."""
    stage.settle()
    root = stage.namer.fill(stage.dice.choice(("/dav/{w}", "/api/v1/files/{w}", "/{w}", "/{w}/{w}", "/store/{h}", "")))
    for _ in range(2):
        client = stage.program()
        check = stage.dice.choice(("HEAD", "PROPFIND")) if root else "PROPFIND"
        for _ in range(3):
            path = f"{root}/{stage.namer.file()}"
            stage.miss(client, path, check)
            stage.ask(client, path, 201, "PUT")


def fallbacks(stage: Stage) -> None:
    """A package manager or a feed reader tries one name after another."""
    stage.settle()
    root = stage.namer.fill(stage.dice.choice(("/{w}", "/repo", "/mirror/{w}", "")))
    name = stage.dice.choice(("packages", "packages", "feeds", "flat"))
    templates = apps()[name].templates
    for _ in range(2):
        client = stage.program()
        kinds = stage.dice.sample(templates, 2) if not root and name != "flat" else templates
        root = f"/{root}" if root and stage.dice.random() < 0.1 else root  # Its base URL ends in a slash.
        for _ in range(stage.dice.randint(2, 14)):
            stage.miss(client, root + stage.namer.request(stage.dice.choice(kinds))[1])
        for _ in range(2):
            stage.ask(client, root + stage.namer.request(stage.dice.choice(kinds))[1])


def stale_links(stage: Stage) -> None:
    """A person or a crawler has addresses from before the site moved, and then finds today's pages."""
    stage.settle()
    old = "/{w}/{s} /{s}.html /{w}/{n} /{w}.php /{w}/{w}.php /{w}/index.php /{s}.php /{w}.aspx".split()
    old.append("/wp-content/{w}.php")
    for agents, most in (BROWSERS, 3), (CRAWLERS, stage.dice.choice((3, 12))):
        client = stage.client(agents)
        count = stage.dice.randint(1, most)
        for _ in range(count):
            stage.miss(client, stage.namer.fill(stage.dice.choice(old[:3] if count > 3 else old)), matters=False)
        for template in stage.dice.sample(("/{w}", "/blog/{s}", "/{w}/{s}", "/{n}/{w}", "/{s}"), 2):
            stage.ask(client, stage.namer.fill(template))


def moved_site(stage: Stage) -> None:
    """A crawler works through old addresses: scripts that now redirect, or a section that is gone."""
    stage.settle()
    crawler = stage.client(CRAWLERS)
    folder = stage.namer.fill(stage.dice.choice(("/old/", "/{w}/", "/archive/")))
    is_redirected = stage.dice.random() < 0.5
    for _ in range(stage.dice.randint(3, 20)):
        if is_redirected:
            page = stage.namer.fill("/{w}")
            stage.ask(crawler, page + ".php", 301, weight=0.3)
            stage.ask(crawler, page, weight=BACKGROUND)
        else:
            stage.miss(crawler, folder + stage.namer.fill("{w}"), matters=False)
    stage.ask(crawler, stage.namer.fill("/{w}"))


def reader_with_misses(stage: Stage) -> None:
    """Missing previews, a mistyped name, or an old script that now redirects."""
    stage.settle()
    client = stage.browse(stage.client())
    folder = stage.namer.fill("/{w}/")
    stage.ask(client, stage.namer.fill("/{w}.php"), stage.dice.choice((301, 302)))
    for _ in range(stage.dice.choice((1, 3, 20))):
        stage.miss(client, folder + stage.namer.fill("{w}"))
    stage.ask(client, stage.namer.fill("/{w}/{w}"))
    stage.ask(client, stage.namer.fill("/{w}.{w}"))
    typist = stage.client()
    stage.miss(typist, stage.namer.fill("/{w}.{w}"))
    stage.ask(typist, stage.namer.fill("/{w}.{w}"))


def page_before_its_time(stage: Stage) -> None:
    """Scanners and eager readers ask for a page, and then it is published."""
    stage.settle()
    page = stage.namer.fill(stage.dice.choice(("/{w}", "/{w}.html", "/blog/{s}", "/{w}/{w}", "/api/{w}")))
    for _ in range(stage.dice.randint(1, 6)):
        stage.miss(stage.scan(most=3), page, matters=False)
    stage.ask(stage.client(), page)


def shared_address(stage: Stage) -> None:
    """A scanner runs behind the same address as a reader, perhaps with the same User-Agent."""
    stage.settle()
    folder = stage.namer.fill("/{w}/")
    reader = stage.client()
    is_same = stage.dice.random() < 0.6
    if is_same or stage.dice.random() < 0.5:
        stage.browse(reader, [folder])
    for _ in range(3):
        for _ in range(3):
            stage.scan(reader if is_same else (reader[0], stage.dice.choice(stage.scans)[0].user_agent))
        if is_same:
            stage.ask(reader, "/")
        stage.ask(reader, folder + stage.namer.fill("{s}"))


def scanner_that_reads(stage: Stage) -> None:
    stage.settle()
    stage.ask(stage.program(), "/health", weight=BACKGROUND)
    client = stage.client()
    for _ in range(5):
        stage.probe(client, BACKGROUND)
    for _ in range(5):
        stage.ask(client, stage.dice.choice(("/", "/health", "/assets/site.js")), label=UNSURE)
        stage.probe(client, 0.5)


def misleading_answers(stage: Stage) -> None:
    """A catch-all page, a login redirect or a search must not open the site to probes."""
    kind = stage.dice.choice(("catch-all", "redirect", "search"))
    stage.catch_all = 1500 if kind == "catch-all" else 0
    stage.settle()
    if kind == "search":
        stage.browse(stage.client(), [stage.namer.fill("/search/") + stage.dice.choice(("index.php", "config.php"))])
    else:
        for _ in range(3):
            stage.scan(weight=0.2, status=302 if kind == "redirect" else 404)
    for _ in range(4):
        stage.probe()


def leak(stage: Stage) -> None:
    """The site serves what scanners ask for."""
    stage.settle()
    row = stage.dice.choice(stage.dice.choice(stage.scans))
    for _ in range(3):
        stage.ask(stage.scan(most=stage.dice.randint(1, 6)), row.path, 200, row.method, PROBE)


def links_and_credentials(stage: Stage) -> None:
    """Readers follow links to odd pages, or are signed in. Some scanners forge a Referer or keep their cookies."""
    stage.settle()
    app = stage.dice.choice([app for app in apps().values() if app.is_odd])
    follower = stage.client()
    stage.ask(follower, "/about", weight=BACKGROUND)
    stage.referers[follower] = "/about"
    member = stage.client()
    stage.signed_in.add(member)
    for client in (follower, member):
        for template in stage.dice.sample(app.templates, 2):
            method, path = stage.namer.request(template)
            stage.ask(client, path, 200, method)
    stage.ask(stage.program(), stage.namer.fill("/{w}/{h}/") + stage.namer.file())
    scanner = stage.client()
    if stage.dice.random() < 0.97:  # In real logs, few load a page's scripts to forge its links.
        stage.signed_in.add(scanner)
    else:
        stage.referers[stage.browse(scanner)] = "/"
    stage.scan(scanner, most=3, weight=0.5)


# One that stands twice is played twice as often.
SITUATIONS = (
    strangers,
    strangers,
    strangers,
    ordinary_app,
    ordinary_app,
    scripted_app,
    scripted_app,
    young_scripted_site,
    owner_signs_in,
    new_section,
    files_of_any_type,
    uploads,
    fallbacks,
    stale_links,
    moved_site,
    reader_with_misses,
    shared_address,
    page_before_its_time,
    scanner_that_reads,
    misleading_answers,
    leak,
    links_and_credentials,
)
