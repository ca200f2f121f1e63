"""The one reflex: names of files that no site means to serve. They are matched before and after `..` is resolved."""

import re

from flygate.gate.request.kinds import MEDIA
from flygate.gate.request.paths import MAX_PATTERN

_COPY = r"(?: [._-]? (?: bak | backup | old | orig | save | copy | swp | tmp | ~ ) \d* )"
_PACKED = r"(?: \.(?: gz | bz2 | xz | zst | zip | tar | tgz | rar | 7z ) )"
_TEMPLATE = r"[._-] (?: example | sample | template | dist | tpl | schema ) (?: \.\w+ )? /? $"

# Secret wherever they lie.
_NAMED = re.compile(
    rf"""(?x) / (?:
        \.env (?: rc | [._-]?\d+ | [._-][a-z]+\d* )?                  # Environment files.
      | \.(?: git | git-credentials | gitconfig | svn | hg | bzr )    # Version control.
      | \.(?: aws | azure | gcloud | kube | docker | ssh | s3cfg | gnupg | terraform | vault-token )  # Keys.
      | id_(?: rsa | dsa | ecdsa | ed25519 ) (?! \w*\.pub )
      | \.(?: npmrc | pypirc | netrc | pgpass | my\.cnf | htpasswd | htaccess | \w+_history )
      | \.vscode/+sftp\.json | \.ds_store | etc/+(?: passwd | shadow ) | proc/+(?: self | \d+ )/+(?: environ | cmdline )
      | \.?wp-config (?: \.(?!html?$)\w+ | [-_]php | [-_]\w+\.php )   # WordPress's passwords.
      | \.\./+\.\./+\.\./+\.\.                                        # Whatever lies far above the site.
      | \.flygate                                                     # Our own memory.
    ) {_COPY}? (?: $ | [^\w-] | (?<=php)[-_] )"""
)
_IS_TEMPLATE = re.compile(rf"(?x) / (?: \.?\w[\w.-]{{0,40}}? ) {_TEMPLATE}")

# Secret by their kind. A site may also offer such a file on purpose, among its downloads.
_LEAKED_NAME = re.compile(
    rf"""(?x) (?:
        .* \.(?: sql | sqlite3? | dump | rdb | mdb ) {_PACKED}*                              # Dumps and databases.
      | (?: db | data | database | app | site | main | users? | prod\w* | dev\w* | backup ) \.db
      | (?: backups? | dump | db | database | www | wwwroot | htdocs | public_html ) {_PACKED}+
      | .* \.(?: tfstate | tfvars | kdbx | p12 | pfx | jks | keystore | ppk )               # State and key stores.
      | (?: .*[._-] )? (?: priv\w* | server | master | secret | ssl | tls | host | localhost )
        (?: [._-]?key )? \.(?: key | pem ) | key\.pem                                       # Private keys.
      | \.? (?: \w+[_-] )? (?: credentials? | secrets? | service[_-]?account (?: [_-]?key )? )
        \.(?: json | ya?ml | toml | ini | csv | xml | txt ) | .+\.env | sftp-config\.json      # Credentials.
      | (?: .*\.(?: php | py | rb | ya?ml | ini | conf | cfg | toml | json | xml | properties | config | env )
        | config \w* | settings | env ) (?= {_COPY} )                                       # Backups of config.
    ) {_COPY}?"""
)
# Of those, what a tutorial or a data portal offers: `schema.sql`, but not `backup.sql`.
_SAMPLE = re.compile(
    rf"""(?x) (?! (?: .*[._-] )? (?: backups? | dump | db | database | mysql | prod\w* | users | localhost ) [\d._-] )
    .* \.(?: sql | sqlite3? ) {_PACKED}*"""
)
NAMED_STARTS = (b"/.", b"/wp-config", b"/id_", b"/etc/", b"/proc/")  # Each match of `_NAMED` begins with one.
_COULD_BE_NAMED = re.compile(b"|".join(map(re.escape, NAMED_STARTS)).decode())
PAGE_ENDINGS = frozenset("html htm shtml php phtml asp aspx ashx jsp cgi cfm do action pl".split())
_ORDINARY_ENDINGS = PAGE_ENDINGS | MEDIA  # No name of a leaking kind has one.


def names_secret(path: str) -> bool:
    """`.env.example` and `wp-config-sample.php` are templates, but `.git/hooks/update.sample` lies in a secret."""
    path = path.lower()
    found = _COULD_BE_NAMED.search(path) and _NAMED.search(path)
    if not found:
        return False
    return not _IS_TEMPLATE.match(path, found.start())


def names_secret_at_top(path: str) -> bool:
    """Of a path that names a secret: whether that is the first of its parts, as in `/.git/config`."""
    return bool(_NAMED.match(path.lower()))


def is_of_leaking_kind(resolved: str) -> bool:
    name = resolved.rpartition("/")[2][-MAX_PATTERN:].lower()
    if "." not in name or name.rpartition(".")[2] in _ORDINARY_ENDINGS:
        return False
    return bool(_LEAKED_NAME.fullmatch(name))


def may_be_sample(resolved: str) -> bool:
    return bool(_SAMPLE.fullmatch(resolved.rpartition("/")[2][-MAX_PATTERN:].lower()))
