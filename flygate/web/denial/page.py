"""The denial's HTML, from our template or the owner's."""

import base64
import functools
import hashlib
import html
import re
from importlib.resources import files
from pathlib import Path

from flygate.errors import InputError
from flygate.web.denial.notices import CERTAIN, GUESSED, GUESSED_FORM, Notice

MAX_TEMPLATE = 256 * 1024
MAX_CONTACT = 300
MAX_PREPARED = 32  # Notices. Those of held clients differ in their time.

# Only the browser knows the #fragment. Once it is on the form's address, each redirect hands it on.
_KEEP_FRAGMENT = "this.action=this.action.split('#')[0]+location.hash"
_BACK_TO_FORM = "history.go(-2)"
_FORM = f'<form method="post" action="%(url)s" onsubmit="{_KEEP_FRAGMENT}"><button>{{}}</button></form>'
# With the label that each has by default.
_CONTROLS = {
    "": ("", ""),
    "continue": (_FORM, "Continue"),
    "try again": ('<p><a href="%(url)s">{}</a></p>', "Try again"),
    "back": (f'<p><button class="back" onclick="{_BACK_TO_FORM}">{{}}</button></p>', "Back to the form"),
}

_FIELDS = ("continue", "id", "home", "contact", "title", "message")
_FIELD = re.compile(r"\{\{\s*(\w+)([^{}]*)\}\}")
_MAILBOX = re.compile(r"(?:mailto:)?([^\s@:/]+@[^\s@/]+)")
_LINK = re.compile(r"(?:https?://|tel:|/)\S+", re.I)


class Page:
    """A template is checked at start-up, and filled in once for each notice, as far as it can be."""

    def __init__(self, template_file: str, contact: str) -> None:
        self._contact = contact
        self._template = _read(template_file) if template_file else _built_in()
        self._shows_message = "message" in _checked_fields(self._template)
        self._prepared = functools.lru_cache(MAX_PREPARED)(self._prepare)

    def render(self, notice: Notice, denial_id: str, home: str, url: str = "") -> bytes:
        """`url` is where the notice's control leads."""
        blanks = {b"id": denial_id.encode(), b"home": html.escape(home).encode(), b"url": html.escape(url).encode()}
        return self._prepared(notice) % blanks

    def _prepare(self, notice: Notice) -> bytes:
        """A format for `%`. An owner's own words fit a denial, but cannot say to wait, go back or allow cookies."""
        fits_template = self._shows_message or notice in (CERTAIN, GUESSED, GUESSED_FORM)
        template = self._template if fits_template else _built_in()
        filled = _FIELD.sub(lambda field: self._fill(notice, field[1], field[2].strip()), template.replace("%", "%%"))
        return filled.encode()

    def _fill(self, notice: Notice, field: str, label: str) -> str:
        """Words after a field's name are its label, so that a template can be in any language."""
        if field == "continue":
            markup, default_label = _CONTROLS[notice.control]
            has_own_label = label and notice.control == "continue"
            return markup.format(label if has_own_label else default_label)
        if field == "contact":
            link = _linked(self._contact).replace("%", "%%")
            return f"{label} {link}".strip() if link else ""
        return {"id": "%(id)s", "home": "%(home)s", "title": notice.title, "message": notice.message}[field]


def checked_contact(contact: str) -> str:
    contact = contact.strip()
    if len(contact) > MAX_CONTACT or not contact.isprintable():
        raise InputError(f"contact must be one line of at most {MAX_CONTACT} characters, such as a mailbox or a URL")
    return contact


@functools.cache
def _built_in() -> str:
    """Its content policy lets only our two handlers run."""
    digests = (hashlib.sha256(script.encode()).digest() for script in (_KEEP_FRAGMENT, _BACK_TO_FORM))
    sources = " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)
    return files(__package__).joinpath("page.html").read_text("utf-8").replace("SCRIPT_HASHES", sources)


def _checked_fields(template: str) -> set[str]:
    names = {name for name, _ in _FIELD.findall(template)}
    if unknown := sorted(names.difference(_FIELDS)):
        raise InputError(f"denial_template has {{{{{unknown[0]}}}}}, which is none of {', '.join(_FIELDS)}")
    if "continue" not in names:
        raise InputError("denial_template needs {{continue}} where the button goes, or nobody can use Continue")
    return names


def _linked(contact: str) -> str:
    contact = html.escape(contact)
    if mailbox := _MAILBOX.fullmatch(contact):
        return f'<a href="mailto:{mailbox[1]}">{mailbox[1]}</a>'
    return f'<a href="{contact}">{contact}</a>' if _LINK.fullmatch(contact) else contact


def _read(name: str) -> str:
    if "{{" in name:
        raise InputError("denial_template takes the name of a file, not the template's text")
    try:
        with Path(name).open(encoding="utf-8-sig") as file:
            template = file.read(MAX_TEMPLATE + 1)
    except (OSError, UnicodeError) as error:
        raise InputError(f"denial_template {name} cannot be read as a UTF-8 file: {error}") from None
    if len(template) > MAX_TEMPLATE:
        raise InputError(f"denial_template {name} is too large: the limit is {MAX_TEMPLATE:,} characters")
    return template
