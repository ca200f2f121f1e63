"""Made-up applications, and the programs and browsers that visit them."""

import functools
import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

BROWSERS = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:139.0) Gecko/20100101 Firefox/139.0",
    "Mozilla/5.0 (X11; Linux x86_64; rv:139.0) Gecko/20100101 Firefox/139.0",
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/139.0.0.0 Safari/537.36",
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Safari/605.1.15",
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148",
)
CRAWLERS = (
    "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
    "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
    "facebookexternalhit/1.1",
)
# Scanners use the first kind too.
LIBRARIES = (
    "curl/8.7.1",
    "python-requests/2.32.4",
    "Go-http-client/1.1",
    "",
    "Wget/1.21",
    "python-httpx/0.28",
    "Java/17",
)
PROGRAMS = (
    *("okhttp/4.12.0", "axios/1.7", "node", "Dart/3.4 (dart:io)", "kube-probe/1.31", "Prometheus/2.53", "git/2.45.2"),
    *("pip/24.2", "npm/10.8.2 node/v22.6.0 linux x64", "Debian APT-HTTP/1.3 (2.9)", "Apache-Maven/3.9.8", "Gradle/8.9"),
    *("rclone/v1.67", "davfs2/1.7.0 neon/0.33", "Microsoft-WebDAV-MiniRedir/10.0", "docker/27.1 go/go1.21", "Ruby"),
    *("Stripe/1.0", "GitHub-Hookshot/1a2b3c", "Shop/3 CFNetwork/1498 Darwin/23.6.0", "Miniflux/2.2", "GuzzleHttp/7"),
    *("poetry/1.8 python-requests/2.32", "uv/0.5.1", "pdm/2.19", "NuGet Command Line/6.11", "bundler/2.5 rubygems/3.5"),
)
ENDINGS = (
    "txt md py sql yml yaml json xml php sh go rs c java rb toml ini conf cfg log csv zip tar.gz db bak html "
    "exe dmg lock env.example parquet ipynb bin dat key pem pl tf properties sqlite".split()
)
FILES = (
    "README.md LICENSE Makefile Dockerfile docker-compose.yml config.yml config.json package.json "
    "composer.json setup.py settings.py index.php config.php test.php .gitignore .env.example .travis.yml "
    ".gitlab-ci.yml web.config schema.sql install.sh requirements.txt nginx.conf .editorconfig main.tf".split()
)
TERMS = (
    "login logout auth admin user account config settings upload download export import backup test debug status info "
    "data file search token session update delete create list report sync verify register password email server"
).split()
_FALLBACK_WORDS = "river garden travel music photo notes report events people market school review story guide".split()


class App(NamedTuple):
    is_for_programs: bool
    is_odd: bool
    templates: list[str]


@functools.cache
def apps() -> dict[str, App]:
    _, *sections = re.split(r"(?m)^\[", Path(__file__).with_name("apps.txt").read_text())
    headed = [(heading.split(), body.split()) for heading, body in (section.split("]", 1) for section in sections)]
    return {words[0]: App("program" in words, "odd" in words, templates) for words, templates in headed}


class Namer:
    """Fills in templates, with the words of real links where there are any."""

    def __init__(self, dice: random.Random, links: Sequence[Sequence[str]]) -> None:
        self._dice = dice
        self._words = [
            word for site in links for word in re.findall(r"\b[a-z]{3,10}\b(?=[/-])", site[0])
        ] or _FALLBACK_WORDS

    def fill(self, template: str) -> str:
        return re.sub(r"\{(\w)\}", lambda blank: self._blank(blank[1]), template)

    def request(self, template: str) -> tuple[str, str]:
        """The method and the path."""
        method, _, path = self.fill(template).partition("/")
        return method.rstrip(":") or "GET", f"/{path}"

    def site(self) -> list[str]:
        """Links into a made-up site."""
        return [self.fill("/{w}/{s}") for _ in range(4)]

    def file(self) -> str:
        return self._dice.choice(FILES) if self._dice.random() < 0.4 else self.fill("{w}.{e}")

    def _blank(self, kind: str) -> str:
        dice = self._dice
        if kind in "ws":
            return "-".join(dice.choices(self._words, k=1 if kind == "w" else dice.randint(2, 4)))
        if kind == "t":
            return dice.choice(TERMS)
        if kind == "v":
            return ".".join(str(dice.randrange(12)) for _ in range(3))
        if kind == "e":
            return dice.choice(ENDINGS)
        return str(dice.randrange(9999)) if kind == "n" else dice.randbytes(10).hex()
