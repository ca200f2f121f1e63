"""Rows from named fields: a table's columns, a JSON line's keys, or a log format's variables."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from operator import itemgetter
from typing import TypeVar

from flygate.logs.encodings import Encoding, decode_fields, encoding_of
from flygate.logs.row import NotHttp, Row, credential_headers, fetch_headers
from flygate.logs.times import NUMBER, TableTimes

# Names are compared in lower case, by their letters and digits alone. The first name that is present wins.
# So `time` comes late: beside another time, it is how long the answer took.
NAMES = {
    "time": "timestamp datetime ts timelocal timeiso8601 time msec starttime startutc edgestarttimestamp",
    "date": "date",
    "method": "method requestmethod httpmethod csmethod clientrequestmethod httprequestmethod verb",
    "path": "requesturi path requestpath uri url csuristem csuri clientrequesturi clientrequestpath requesturl "
    "urloriginal urlpath documenturi urlfull",
    "query": "args querystring csuriquery urlquery",
    "request": "request requestline",
    "status": "status statuscode httpstatus scstatus edgeresponsestatus downstreamstatus responsestatus responsecode "
    "httpresponsestatuscode code",
    "client": "client clientip ip ipaddress remoteaddr remoteip cip clienthost clientaddr remoteaddress sourceip "
    "downstreamremoteaddress remote clientaddress remotehost requestip",
    "user_agent": "useragent httpuseragent ua csuseragent clientrequestuseragent requestuseragent useragentoriginal "
    "agent",
    "size": "size bytes bodybytessent bytessent scbytes edgeresponsebodybytes edgeresponsebytes downstreamcontentsize "
    "responsesize httpresponsebodybytes",
    "forwarded_for": "forwardedfor xforwardedfor httpxforwardedfor csxforwardedfor requestxforwardedfor fwd xff "
    "proxyaddxforwardedfor realip xrealip httpxrealip cfconnectingip httpcfconnectingip proxyprotocoladdr",
    "host": "xhostheader httphost host vhost requesthost clientrequesthost cshost authority urldomain servername",
    "referer": "referer referrer httpreferer httpreferrer csreferer csreferrer requestreferer requestreferrer "
    "clientrequestreferer httprequestreferrer httprequestreferer",
    "category": "category",
    "bot": "bot",
    "user": "remoteuser csusername clientusername authuser username user userid auth signedin",
    "authorization": "authorization httpauthorization requestauthorization",
    "cookie": "cookie httpcookie requestcookie cscookie",
    "accept": "accept httpaccept requestaccept",
    "fetch_site": "secfetchsite httpsecfetchsite requestsecfetchsite",
    "fetch_mode": "secfetchmode httpsecfetchmode requestsecfetchmode",
    "fetch_dest": "secfetchdest httpsecfetchdest requestsecfetchdest",
    "purpose": "secpurpose httpsecpurpose requestsecpurpose",
}
HEADER_FIELDS = ("user", "authorization", "cookie", "accept", "fetch_site", "fetch_mode", "fetch_dest", "purpose")
# A row that has one of these cannot be made a column at a time.
DEPENDENT_FIELDS = ("date", "query", "request", "forwarded_for", *HEADER_FIELDS)
Value = TypeVar("Value")
ABSENT = {"-": ""}
GROUPING = re.compile(r"[.,'\s](?=\d{3}(?![\deE]))")
WITH_PORT = re.compile(r"(\d+\.\d+\.\d+\.\d+):\d+|\[([^]]+)\](?::\d+)?")
REQUEST = re.compile(r"([A-Za-z-]+) (?:(.+) (?:HTTP/[\d.]+|\d(?:\.\d)?)|(/\S*))")


class Fields:
    """Makes rows from cells, by the cells' names."""

    def __init__(self, names: Sequence[str], is_day_first: Callable[[str], bool], encoding: Encoding = None) -> None:
        names = [plain_name(name) for name in names]
        if {"host", "user", "code"} <= set(names):  # Fluentd's name for Apache's first field
            names[names.index("host")] = "remotehost"
        self.places = {
            field: next((names.index(name) for name in choices.split() if name in names), -1)
            for field, choices in NAMES.items()
        }
        self.present = {field for field, place in self.places.items() if place >= 0}
        self.has_path = "path" in self.present or ("request" in self.present and len(self.present) > 1)
        self._encoding = encoding or encoding_of(names)
        self._pick = itemgetter(*[place for field, place in self.places.items() if field not in HEADER_FIELDS])
        self._pick_headers = itemgetter(*[self.places[field] for field in HEADER_FIELDS])
        self._has_headers = not self.present.isdisjoint(HEADER_FIELDS)
        self._times = TableTimes(is_day_first)

    def row(self, cells: list[str]) -> Row:
        cells.append("")  # stands in for the fields that the log lacks
        texts = list(map(str.strip, self._pick(cells)))
        time, date, method, path, query, request, status, client, agent, size, forwarded, host, referer, *labels = map(
            ABSENT.get, texts, texts
        )
        category, bot = labels
        if request or (not path and "request" in self.present):
            method, path = as_sent(request, method, path)
        path = path or cells[self.places["path"]].strip()  # Here a dash is what the client sent.
        is_a_word = path[:1].isalpha() and "/" not in path
        is_a_caption = is_a_word and not (time or date or method)  # such as "Total"
        if not path or is_a_caption:
            raise ValueError("no path")
        if query and "?" not in path:
            path = f"{path}?{query.removeprefix('?')}"
        if date and date not in time and ":" in time[:3]:
            time = f"{date} {time}"
        row = Row(
            self._times.read(time or date) if time or date else 0.0,
            method or "GET",
            path,
            int(status) if len(status) == 3 and status.isdigit() else status_in(status),
            address_in(client),
            agent,
            whole_number(size) if size else 0,
            forwarded,
            category,
            bot,
            host,
            referer,
        )
        if self._encoding:
            decode_fields(row, self._encoding)
        if forwarded and not client:  # A router that logs no peer has put it at the end of the list.
            row.forwarded_for, _, peer = map(str.strip, row.forwarded_for.rpartition(","))
            row.client = address_in(peer)
        if self._has_headers:
            user, authorization, cookie, *fetch = map(str.strip, self._pick_headers(cells))
            row.headers = fetch_headers(*fetch) + credential_headers(user, authorization, cookie)
        return row

    def clean_rows(self, columns: Sequence[Sequence[str]]) -> list[Row]:
        """What `row` makes of each row, a column at a time. Raises ValueError if any needs more than a conversion."""
        if self._encoding or not self.present.isdisjoint(DEPENDENT_FIELDS):
            raise ValueError("fields that depend on each other")
        paths = list(map(str.strip, columns[self.places["path"]]))
        if not min(paths)[:1] == max(paths)[:1] == "/":
            raise ValueError("not all are paths")

        def converted(field: str, convert: Callable[[str], Value]) -> Iterator[Value]:
            if field not in self.present:
                return repeat(convert(""))
            column = columns[self.places[field]]  # Most cells repeat, so each different one is converted once.
            values = {cell: convert(ABSENT.get(text := cell.strip(), text)) for cell in set(column)}
            return map(values.__getitem__, column)

        times = self._times.read_all(columns[self.places["time"]]) if "time" in self.present else repeat(0.0)
        return list(
            map(
                Row,
                times,
                converted("method", lambda method: method or "GET"),
                paths,
                converted("status", status_in),
                converted("client", address_in),
                converted("user_agent", str),
                converted("size", whole_number),
                *(converted(field, str) for field in ("forwarded_for", "category", "bot", "host", "referer")),
            )
        )


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


def as_sent(request: str, method: str, path: str) -> tuple[str, str]:
    """The request line has what was sent. Beside it, `$uri` or `%U` may be what a rewrite made of that."""
    if request.startswith("/"):
        return method, request
    if path and method and not REQUEST.fullmatch(request):
        return method, path
    return split_request(request)


def split_request(request: str) -> tuple[str, str]:
    """The method and target of `GET /about HTTP/1.1`. Hypercorn writes only `1.1`, and HTTP/0.9 has no version."""
    if not (match := REQUEST.fullmatch(request)):
        raise NotHttp
    return match[1], match[2] or match[3]


def address_in(client: str) -> str:
    """The address without its port."""
    return match[1] or match[2] if ":" in client and (match := WITH_PORT.fullmatch(client)) else client


def whole_number(cell: str) -> int:
    """Read `200.0`, `200,00`, `12,345`, `2.0E+02` or `404 Not Found`. Anything else is 0."""
    if cell.isdigit():
        return int(cell[:18])
    number = NUMBER.match(GROUPING.sub("", cell))
    return int(min(float(number[0].replace(",", ".")), 1e18)) if number else 0


def status_in(cell: str) -> int:
    status = whole_number(cell)
    while status >= 1000:  # 200.000 was not two hundred thousand.
        status //= 1000
    return status
