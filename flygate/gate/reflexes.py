"""The hard-wired pathway: the little that the gate knows before it has seen the site."""

import re

# Denied from the first request, even where the app would serve them. Matched before `..` is resolved.
SECRET = re.compile(
    r"""(?x) / (?:
        \.env (?: rc | [._-]?\d+ | [._-][a-z]+\d* )?                  # Environment files.
      | \.(?: git | git-credentials | gitconfig | svn | hg | bzr )    # Version control.
      | \.(?: aws | azure | gcloud | kube | docker | ssh | s3cfg )    # Cloud and shell keys.
      | id_(?: rsa | dsa | ecdsa | ed25519 ) (?! \w*\.pub )
      | \.(?: npmrc | pypirc | netrc | pgpass | htpasswd | htaccess | \w+_history )
      | \.vscode/+sftp\.json | \.ds_store | etc/+(?: passwd | shadow )
      | \.?wp-config (?: \.(?!html?$)\w+ | [-_]php | [-_]\w+\.php )   # WordPress's passwords.
      | \.\./+\.\./+\.\./+\.\.                                     # Whatever lies far above the site.
      | \.flygate                                                     # Our own memory.
    ) (?: [_-]? (?: bak | backup | old | orig | save | copy ) )?      # Also a copy of any of them.
      (?: $ | [^\w-] | (?<=php)[-_] )"""
)

# Denied once the site has shown that it does not run them. Matched against the pattern; the first match counts.
STACKS = {
    "WordPress": r"/(?:(?<!/tags/)(?<!/tag/)wp-(?:admin|includes|json|content(?!/uploads))(?:/|$)"
    r"|(?:wp-[\w-]+|xmlrpc)\.php)",
    "PHP": r"\.(?:php\d?|phtml)(?:/|$)",
    "ASP": r"\.(?:aspx?|ashx|asmx|axd)(?:/|$)",
    "JSP": r"\.(?:jspa?|action)(?:/|$)",
    "CGI": r"/cgi-bin(?:/|$)|\.cgi(?:/|$)",
}
BUILT_ON = {"WordPress": "PHP", "phpmyadmin": "PHP"}
# The back doors of other people's products. Each counts as a stack, and needs no miss to be ruled out.
# So none is an ordinary page's name, or an address that programs poll.
PRODUCTS = (
    "actuator/env actuator/gateway actuator/heapdump boaform ecp/current geoserver/web hnap1 manager/html owa/auth "
    "phpmyadmin solr/admin vendor/phpunit web-inf _ignition".split()
)
_STACK_TESTS = {stack: re.compile(source) for stack, source in STACKS.items()}
_ANY_STACK = re.compile(
    r"[./](?:wp-(?!content/uploads)|xmlrpc|ph[pt]|as[hmp]|axd|jsp|action|cgi)"
)  # A quick no for most paths.
_PRODUCT = re.compile(rf"/({'|'.join(PRODUCTS)})(?:/|$)")

# Where WordPress and PHP sites let their owners and their own jobs in. Scanners ask for the same addresses.
ENTRANCE = re.compile(
    r"/(?:wp-admin(?:/(?:network/)?(?!install|setup-)[a-z-]+\.php)?|(?:wp-(?:login|cron|comments-post)|xmlrpc|index)\.php)$"
    r"|/wp-json(?:/|$)"
)

# Asked for by programs whether or not they exist, so they say nothing about the client.
COURTESY = re.compile(
    r"/(?:(?:robots|ads|security)\.txt|favicon\.ico|[\w-]*sitemap[\w-]*\.xml|\.well-known/[^.]+(?:\.txt|\.json)?)$"
)

# File types that any site may start to serve. A missing one is a broken link.
PAGES = frozenset({"", "html", "htm"})
MEDIA = frozenset(
    "css js mjs map wasm png jpg jpeg gif svg webp avif ico bmp woff woff2 ttf otf eot mp3 mp4 m4a mov ogg wav webm "
    "avi flv mkv mpg mpeg swf flac aac opus tif tiff heic xbm glb ps odt ods odp rtf mobi m3u8 ts vtt "
    "pdf epub doc docx xls xlsx ppt pptx webmanifest".split()
)
DOCUMENTS = frozenset(
    "txt xml json rss atom csv md ics zip gz tgz xz bz2 zst tar rar jar iso msi pkg gem whl deb rpm dmg "
    "exe apk com org net io".split()
)

# Directories that sites commonly add, and that scanners try their lists under.
COMMON_DIRECTORIES = frozenset(
    "about account admin api app articles assets auth blog docs download downloads en files help images img js css "
    "login media news pages posts products public shop static store tags uploads user users v1 v2 {id}".split()
)


def names_secret(path: str) -> bool:
    folded = path.lower()
    could = "/." in folded or "/wp-c" in folded or "/id_" in folded or "/etc/" in folded
    return could and bool(SECRET.search(folded))


def with_base(stack: str) -> set[str]:
    return {stack, BUILT_ON.get(stack, stack)}


def stack_of(pattern: str) -> str:
    if _ANY_STACK.search(pattern):
        for stack, test in _STACK_TESTS.items():
            if test.search(pattern):
                return stack
    product = _PRODUCT.match(pattern)
    return product[1] if product else ""
