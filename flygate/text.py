"""Strangers' text, made safe to show."""


def printable(text: str, limit: int = 200) -> str:
    """Cut `text` short and escape whatever could steer a terminal or forge a log line."""
    if len(text) > limit:
        text = text[: limit - 1] + "…"
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
