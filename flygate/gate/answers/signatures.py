"""Files that say what they are in their first bytes, or in their title."""

import re

from flygate.gate.answers.grades import Content, revealing, secret
from flygate.gate.answers.search import title_of

DUMP = secret("a database dump")
DATABASE = secret("a database")
PRIVATE_KEY = secret("a private key")
KEY_STORE = secret("a store of keys or passwords")
REPOSITORY = secret("a file of a source repository")
ENVIRONMENT = secret("a process's environment")
PHPINFO = secret("PHP's phpinfo page")
STATUS_PAGE = revealing("a server's status page")
LISTING = revealing("a directory listing")
LOG = revealing("a log")
ARCHIVE = revealing("an archive")


class Signatures:
    """Patterns, in verbose syntax and with no capturing group, that are tried in one pass."""

    def __init__(self, patterns: dict[Content, bytes]) -> None:
        self._contents = list(patterns)
        choices = b"|".join(b"(%s\n)" % pattern for pattern in patterns.values())
        self._pattern = re.compile(choices, re.VERBOSE | re.DOTALL)

    def find(self, start: bytes) -> Content | None:
        found = self._pattern.match(start)
        return self._contents[found.lastindex - 1] if found and found.lastindex else None


BINARY = Signatures(
    {
        DATABASE: rb"""
            SQLite\ format\ 3\0 | \x37\x7f\x06[\x82\x83]              # SQLite and its write-ahead log
          | \0\x01\0\0Standard\ (?:Jet|ACE)\ DB | H:2, | .{8}DUCK     # Access, H2, DuckDB
          | .{16}\xed\xda\x0c\xed | \xfebin                           # Bolt, MySQL's binary log
        """,
        DUMP: rb"PGDMP | REDIS00\d\d | \x6d\xe2\x99\x81 | TAPE\0\0 | .{0,4}EXPORT:V\d\d",  # With Mongo, MSSQL, Oracle.
        PRIVATE_KEY: rb"""
            \x30(?:[\x20-\x7f]|\x81.|\x82..) \x02\x01 (?: \0 (?:\x30.\x06|\x02[\x81\x82]) | \x01\x04[\x20\x30\x42] )
          | \x30(?:\x81.|\x82..) \x30\x81?. \x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x05\x0d     # Encrypted PKCS 8
          | (?:\x94.|\x95..) \x04 .{4} [\x01\x11\x13\x16]                                    # OpenPGP
        """,
        KEY_STORE: rb"""
            \x03\xd9\xa2\x9a | PWS3                                             # KeePass, Password Safe
          | (?:\xfe\xed\xfe\xed|\xce\xce\xce\xce) .{8} \0\0\0[\x01\x03]         # Java's, but not one of certificates
          | \x30(?:\x80|\x82..) \x02\x01\x03\x30                                # PKCS 12
        """,
        REPOSITORY: rb"DIRC\0\0\0[\x02-\x04]",
        secret("a dump of a program's memory"): rb"JAVA\ PROFILE\ 1\.0 | MDMP\x93\xa7 | \x7fELF.{12}\x04\0",
        secret("an editor's copy of a file"): rb"b0VIM\ \d",
        ENVIRONMENT: rb"(?: [A-Za-z_]\w*+=[^\0]*+\0 ){2}",
        revealing("a Mac's list of a folder's files"): rb"\0\0\0\x01Bud1",
    }
)

TEXT = Signatures(
    {
        DUMP: rb"""
            (?: (?:--|\#|/\*|Warning:|\w*dump:) [^\n]{0,200}+ \n | \s ){0,12}? (?:--|\#|/\*) [\s*-]{0,80}+
            (?: (?:MySQL|MariaDB)\ dump | PostgreSQL\ database\ (?:cluster\ )?dump | phpMyAdmin\ SQL\ Dump
              | Adminer\ \d | Navicat | HeidiSQL | Sequel\ (?:Pro|Ace) | WordPress\ MySQL\ database\ backup
              | TablePlus | SQLyog | mysqldump-php )
          | PRAGMA\ foreign_keys=OFF;\s++BEGIN\ TRANSACTION;
        """,
        PRIVATE_KEY: rb"PuTTY-User-Key-File-\d | <RSAKeyValue>.*?<D> | (?:\#[^\n]*+\n){0,4} AGE-SECRET-KEY-1",
        REPOSITORY: rb"""
            \[core\] [^\[]{0,200}? repositoryformatversion
          | [0-9a-f]{40}\ [0-9a-f]{40}\ [^<\n]{0,80}+<                # The reflog
          | \d{1,2}\n\ndir\n\d | \[paths\]\s++default\ ?=             # Subversion, Mercurial
        """,
        secret("Docker's passwords"): rb""" \{ .{0,200}? "auths" .{0,300}? "auth"\ ?:\ ?"[\w+/]{12} """,
        secret("Terraform's state"): rb""" \{ \s*+ "version":\ ?\d, \s*+ "(?:terraform_version|serial)" """,
        secret("a dump of a program's memory"): rb""" \{"snapshot":\{"meta" """,
        ENVIRONMENT: rb""" \{ .{0,200}? "(?:propertySources|systemEnvironment|systemProperties)"\ ?: """,  # Spring
        secret("a list of the system's accounts"): rb"root:x:0:0: | root:[!*]{1,2}:\d{5}:",
        PHPINFO: rb"phpinfo\(\)\s++PHP\ Version",
        STATUS_PAGE: rb"""
            Active\ connections:\ \d | pool:\ ++\S++\s++process\ manager: | \{"pool":"[^"]*+","process\ manager"
          | (?:[^\n]*+\n)? (?:ServerVersion:\ Apache|Total\ Accesses:\ \d) | \#\ pxname,svname
          | \#\ (?:HELP|TYPE)\ [a-z]++_\w++\ | goroutine\ profile: | \{\s*+"cmdline":\ ?\[     # Prometheus, Go
          | \{\s*+"contexts"\ ?:\ ?\{ .{0,200}? "(?:beans|mappings)"
          | \{"(?:threads":\[\{"threadName|traces":\[\{"timestamp)
        """,
        LISTING: rb"(?:<\?xml[^>]*+>\s*+)? <ListBucketResult",
    }
)

# Inside a repository's own directory, where little else is served.
REPOSITORY_FILES = Signatures(
    {
        REPOSITORY: rb"""
            ref:\ refs/ | [0-9a-f]{40}\s | \#\ pack-refs | PACK\0 | \xfftOc | \x78[\x01\x5e\x9c\xda]
          | \[(?:core|remote|ui)
          | Unnamed\ repository | \#\ git\ ls-files | \d{1,2}\n | revlogv1 | dotencode | share-safe | Bazaar
        """
    }
)

_STATUS_TITLES = frozenset(
    b"Apache Status|Server Information|Statistics Report for HAProxy|Symfony Profiler|/debug/pprof/|/manager"
    b"|Console // Werkzeug Debugger|PHP-FPM Status Page|Balancer Manager|Application Trace".split(b"|")
)
_TITLES = Signatures(
    {
        PHPINFO: rb"(?:PHP\ \d[\w.+~-]{0,60}+\ -\ )? phpinfo\(\)$",
        LISTING: rb"""
            (?:Index\ of|Directory\ [Ll]isting(?:\ [Ff]or)?|listing\ directory|Files\ within):?\ /
          | [\w.-]{1,80}+\ -\ /   # IIS
        """,
        STATUS_PAGE: rb"Error\ log\ for\ /",
    }
)
_SLASH, _BRACKET = b"/("  # Each of those has one of these, and few other titles do.


def find_by_title(page: bytes) -> Content | None:
    """For a page that a server writes about itself."""
    title = title_of(page)
    if title in _STATUS_TITLES:
        return STATUS_PAGE
    return _TITLES.find(title) if _SLASH in title or _BRACKET in title else None
