"""What the kernels are told about a request, one bit each."""

# Of the path.
MEDIA = 1 << 0  # An image, style, script or document. A missing one is a broken link.
STYLE_OR_SCRIPT = 1 << 1  # Media that only a browser needs.
COURTESY = 1 << 2  # Programs ask for it whether or not it exists, as for robots.txt.
DEFAULT_DOCUMENT = 1 << 3  # Such as index.php, which is as long as its directory's page.
TEXT_FILE = 1 << 4  # Settings, a schema or a key: no script, log or archive. Its content shows what it is.
CROOKED = 1 << 5  # Spelled with a leading `//`, with `..` or `;`, or as a whole URL.
CLIMBS = 1 << 6  # Its `..` lead above the site's root.
NAMED_SECRET = 1 << 7
TOP_SECRET = 1 << 8  # A named secret at the top level, or anything inside one.
LEAKING_KIND = 1 << 9
SAMPLE = 1 << 10  # It is of a leaking kind, but its name may be a download's.
USER_CONTENT = 1 << 11
ALLOWED = 1 << 12
TOO_LONG = 1 << 13
SECRET = NAMED_SECRET | LEAKING_KIND
NEVER_INVITED = TOP_SECRET | CROOKED  # No link, token or credential opens it.

# Of the method.
HEAD = 1 << 14
POST = 1 << 15
OPTIONS = 1 << 16
MANAGES = 1 << 17  # It changes or lists files, and fetches none.
CREATES = 1 << 18
WRITES = POST | MANAGES
_MANAGING = "DELETE PATCH PROPFIND PROPPATCH REPORT COPY MOVE LOCK UNLOCK".split()
METHODS = {"GET": 0, "HEAD": HEAD, "POST": POST, "OPTIONS": OPTIONS, **dict.fromkeys(_MANAGING, MANAGES)}
METHODS |= dict.fromkeys(("PUT", "MKCOL", "MKCALENDAR"), MANAGES | CREATES)
OTHER_METHOD = POST

# Of who is asking.
ASKER_READ = 1 << 19  # The headers have been read, so the next bits and the Referer are filled in.
SIGNED_IN = 1 << 20
HAS_TOKEN = 1 << 21
LINKED = 1 << 22  # Another reader has followed the site's own link to this file.
BLAMELESS = 1 << 23  # A miss is not the client's doing, or is excused.

# Of the answer. Without any of these, nobody has seen its body.
ORDINARY_ANSWER = 1 << 24
ENTITLED_ANSWER = 1 << 25  # A secret that this client may have.
REVEALING_ANSWER = 1 << 26
SECRET_ANSWER = 1 << 27
SEEN_ANSWER = ORDINARY_ANSWER | ENTITLED_ANSWER | REVEALING_ANSWER | SECRET_ANSWER

# Of the gate.
BLIND = 1 << 28  # No responses are arriving, so no wrong guess could heal.
CANNOT_WITHHOLD = 1 << 29  # The response will not pass through the gate.
DRY_RUN = 1 << 30
NO_CIRCUIT = 1 << 31
NO_RECORDS = 1 << 32
