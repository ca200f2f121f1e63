"""Write blog-requests.tsv.gz: simulated requests to a blog that does not exist. The same rows on every run.

python samples/simulate_blog.py [OUT]
"""

import gzip
import sys
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import accumulate, count, islice
from pathlib import Path
from random import Random
from typing import NamedTuple

ROWS = 140_000
START = datetime(2026, 2, 1, tzinfo=UTC).timestamp()
DAYS = 180
HEADER = "time\tmethod\tpath\tcategory\tbot\tuser_agent\tstatus\tclient\tsize\treferer\n"
ORIGIN = "https://blog.example"
ARRIVALS = ["-", "-", "https://search.example/", "https://search.example/", "https://forum.example/thread/4012"]
LEAKS = {"/backup.sql": (118, 4_718_302), "/.env": (171, 412)}  # the day from which it is served, and its size


class Request(NamedTuple):
    method: str
    path: str
    status: int
    referer: str = "-"

    @property
    def size(self) -> int:
        if self.status != 200:
            return 153 if self.status == 404 else 0
        return LEAKS[self.path][1] if self.path in LEAKS else 900 + zlib.crc32(self.path.encode()) % 60_000


def choices(text: str) -> list[str]:
    """Split at white space; "~" stands for nothing."""
    return [word.replace("~", "") for word in text.split()]


TOPICS = choices("""python rust sqlite postgres docker linux nginx git wordpress backups testing compilers caching
    sourdough cycling gardening telescopes birds espresso woodwork maps chess synthesizers neurons keyboards""")
OPENINGS = choices("""notes-on getting-started-with a-year-of why-i-left rethinking what-i-learned-from debugging
    the-joy-of measuring ten-mistakes-with a-short-history-of back-to""")
ENDINGS = choices("~ ~ ~ -part-2 -revisited -on-a-budget -at-home -in-winter -for-beginners -and-its-config -at-scale")
PAGES = choices("/ / / / /about /archive /projects /now /contact /talks /privacy /uses /newsletter /photos")
ASSETS = choices("""/static/css/site.css /static/css/syntax.css /static/js/app.js /static/js/search.js /favicon.ico
    /static/fonts/serif.woff2 /static/img/logo.svg /manifest.json""")
MISSING = choices("/apple-touch-icon.png /apple-touch-icon-precomposed.png /ads.txt /.well-known/security.txt /rss")
BROWSERS = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{}.0.0.0 Safari/537.36",
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{}.0.0.0 Mobile Safari/537.36",
    "Mozilla/5.0 (X11; Linux x86_64; rv:{0}.0) Gecko/20100101 Firefox/{0}.0",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) AppleWebKit/605.1.15 Version/18.5 Mobile Safari/604.1",
]
ROBOTS = {
    "Googlebot": "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
    "Bingbot": "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
    "GPTBot": "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2; +https://openai.com/gptbot)",
    "DuckDuckBot": "DuckDuckBot/1.1; (+http://duckduckgo.com/duckduckbot.html)",
    "Feedly": "Feedly/1.0 (+http://www.feedly.com/fetcher.html)",
}
TOOLS = ["python-requests/2.32.3", "Go-http-client/1.1", "curl/8.5.0", "Mozilla/5.0 zgrab/0.x", "-"]
FOLDERS = "~ ~ ~ ~ ~ ~ /api /app /backend /old /dev /staging /web /public /laravel /src /v2 /portal"

# Each family is a weight and path shapes; a path takes one choice from each part of a shape.
FAMILIES: dict[str, tuple[int, list[list[str]]]] = {
    "wordpress": (24, [
        ["~ ~ ~ /blog /wp /wordpress /site /news /cms /test",
         "/wp-login.php /xmlrpc.php /wp-admin/ /wp-admin/install.php /wp-admin/setup-config.php /wp-json/wp/v2/users"
         " /wp-includes/wlwmanifest.xml /wp-includes/ID3/license.txt /wp-cron.php"],
        ["/wp-content/plugins/ /wp-content/themes/",
         "file-manager revslider duplicator elementor backup-tool seo-pack contact-form twentyten gallery",
         "/readme.txt /style.css /upload.php /ajax.php /"],
    ]),
    "env": (20, [[FOLDERS, "/.env", "~ ~ ~ ~ .local .production .bak .old .dev .save .example"]]),
    "shell": (22, [
        ["~ ~ ~ ~ /uploads /images /files /tmp /assets /css /includes",
         "/shell /cmd /up /wso /alfa /c99 /x /mini /fm /radio /lock /gecko /about /admin /class /inputs /404 /z",
         "~ ~ ~ 1 2 7 _new", ".php .php .php .php .php7 .phtml"],
    ]),
    "git": (7, [[FOLDERS, "/.git/config /.git/HEAD /.git/index /.git/logs/HEAD /.svn/entries /.svn/wc.db /.hg/hgrc"]]),
    "config": (8, [
        ["~ ~ ~ /config /conf /app /deploy", "/config /settings /secrets /credentials /database /appsettings",
         ".json .yml .yaml .ini .xml .toml"],
        ["/.aws/credentials /.ssh/id_rsa /.docker/config.json /.npmrc /.vscode/sftp.json /docker-compose.yml"],
    ]),
    "backup": (6, [
        ["~ ~ ~ /backup /backups /db /old", "/backup /site /www /dump /database /db /htdocs /data /release",
         "~ ~ ~ _old -2025 1", ".zip .tar.gz .sql .sql.gz .rar .7z .bak"],
    ]),
    "dbadmin": (5, [
        ["~ ~ ~ /db /sql /admin /tools", "/phpmyadmin /phpMyAdmin /phpMyAdmin-5.2.1 /pma /myadmin /adminer /sqlmanager",
         "/ /index.php /scripts/setup.php ~"],
    ]),
    "java": (4, [
        ["~ ~ /api /admin /management /service", "/actuator/",
         "env health heapdump mappings gateway/routes configprops beans"],
        ["/manager/html /solr/admin/cores /jenkins/script /jmx-console/ /struts/login.action /druid/index.html"],
    ]),
    "device": (4, [
        ["/cgi-bin/", "luci login status config upgrade diagnostic authLogin export", "~ .cgi .cgi .sh .pl"],
        ["/HNAP1/ /boaform/admin/formLogin /GponForm/diag_Form /goform/setSysAdm /setup.cgi /onvif/device_service"],
    ]),
}  # fmt: skip


class Blog:
    def __init__(self, random: Random) -> None:
        self.random = random
        slugs = {random.choice(OPENINGS) + "-" + random.choice(TOPICS) + random.choice(ENDINGS) for _ in range(420)}
        self.posts = random.sample(sorted(slugs), len(slugs))
        self.popularity = list(accumulate(1 / (rank + 4) for rank in range(len(self.posts))))

    def post(self, day: float) -> str:
        """Half of the posts exist at the start; the others appear one by one."""
        published = int(len(self.posts) * (0.5 + 0.5 * day / DAYS))
        if self.random.random() < 0.2:
            return self.posts[published - self.random.randint(1, 4)]
        return self.random.choices(self.posts[:published], cum_weights=self.popularity[:published])[0]

    def page(self, day: float) -> str:
        pick = self.random.choice
        number = self.random.randint
        topic = pick(TOPICS)
        others = [
            pick(PAGES),
            pick(PAGES),
            f"/tags/{topic}",
            f"/archive/{number(2019, 2025)}/{number(1, 12):02}",
            f"/page/{number(2, 20)}",
            f"/search?q={topic}",
            f"/projects/{topic}-{pick(['tools', 'log', 'atlas'])}",
            f"/downloads/{topic}-{pick(['slides.pdf', 'examples.zip', 'data.csv'])}",
        ]
        return f"/posts/{self.post(day)}" if self.random.random() < 0.6 else pick(others)

    def reader(self, day: float, referer: str) -> Iterator[Request]:
        chance = self.random.random
        for step in range(1 + int(self.random.expovariate(0.7))):
            page = self.page(day)
            is_post = page.startswith("/posts/")
            if chance() < 0.015:  # a link that was cut short
                yield Request("GET", page[:-3] + "-", 404, referer)
            if chance() < 0.04 and is_post:
                yield Request("GET", page + "/", 301, referer)
            yield Request("GET", page, 200, referer)
            referer = ORIGIN + page
            if step == 0:
                for asset in self.random.sample(ASSETS, self.random.randint(0, 5)):
                    yield Request("GET", asset, 304 if chance() < 0.2 else 200, referer)
            if is_post and chance() < 0.4:
                picture = self.random.choice(["cover.jpg", "figure-1.png", "photo.webp"])
                yield Request("GET", f"/media/{page[7:]}/{picture}", 200, referer)
            if is_post and chance() < 0.03:
                yield Request("POST", f"/api/comments/{self.posts.index(page[7:]) + 1000}", 201, referer)
        if chance() < 0.05:
            yield Request("GET", self.random.choice(MISSING), 404)

    def robot(self, name: str, day: float) -> Iterator[Request]:
        if name == "Feedly":
            yield Request("GET", "/feed.xml", self.random.choice([200, 304, 304]))
            return
        yield Request("GET", self.random.choice(["/robots.txt", "/robots.txt", "/sitemap.xml"]), 200)
        for _ in range(self.random.randint(1, 14)):
            is_gone = self.random.random() < 0.03
            yield Request("GET", f"/drafts/{self.post(day)}", 404) if is_gone else Request("GET", self.page(day), 200)

    def scanner(self, family: str, day: float, forges_referers: bool) -> Iterator[Request]:
        for _ in range(min(200, int(self.random.lognormvariate(2.2, 1.2)) + 1)):
            path = "".join(self.random.choice(choices(part)) for part in self.random.choice(FAMILIES[family][1]))
            method = "POST" if self.random.random() < 0.08 else "GET"
            is_leaking = method == "GET" and path in LEAKS and day >= LEAKS[path][0]
            yield Request(method, path, 200 if is_leaking else 404, ORIGIN + path if forges_referers else "-")


def visits(random: Random) -> Iterator[tuple[float, str]]:
    """Yield each request's time and the rest of its row, one visit after another."""
    blog = Blog(random)
    weights = [weight for weight, _ in FAMILIES.values()]
    for visit in count(1):
        day = random.uniform(0, DAYS)
        kind = random.random()
        time = START + day * 86_400
        client = f"c{visit}"
        bot = ""
        agent = random.choice(BROWSERS).format(random.randint(128, 146))
        if kind < 0.57:
            requests = [(request, "") for request in blog.reader(day, ARRIVALS[visit % len(ARRIVALS)])]
            client = f"c{random.randint(1, visit)}" if random.random() < 0.1 else client  # a shared address
        elif kind < 0.72:
            bot = random.choice(list(ROBOTS))
            agent = ROBOTS[bot]
            client = f"{bot.lower()}{random.randint(1, 12)}"
            requests = [(request, "") for request in blog.robot(bot, day)]
        else:
            requests = [
                (request, f"probe:{family}")
                for family in random.choices(list(FAMILIES), weights, k=random.choice([1, 1, 1, 2]))
                for request in blog.scanner(family, day, forges_referers=visit % 50 == 0)
            ]
            agent = random.choice(TOOLS) if random.random() < 0.35 else agent  # the others borrow a browser's name
        for request, category in requests:
            time += random.expovariate(2 if category else 0.2)
            category = category or ("reader" if request.status in (200, 201, 304) else "")
            asked = f"{request.method}\t{request.path}\t{category}\t{bot}\t{agent}"
            yield time, f"{asked}\t{request.status}\t{client}\t{request.size}\t{request.referer}\n"


def table() -> str:
    rows = sorted(islice(visits(Random(2044)), ROWS))
    return HEADER + "".join(f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}\t{rest}" for time, rest in rows)


if __name__ == "__main__":
    out = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("blog-requests.tsv.gz")
    out.write_bytes(gzip.compress(table().encode(), mtime=0))
