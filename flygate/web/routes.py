"""Finds the literal routes of a Starlette, FastAPI, Django or Flask app, through any middleware around it.

No framework is imported here: one that the app uses is loaded already.
"""

import inspect
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

MAX_DEPTH = 64

# Where middleware keeps the app that it wraps.
_INNER = ("app", "application", "wsgi_app", "wsgi_application", "asgi_app", "_app", "inner", "__self__", "__wrapped__")
_LITERAL_REGEX = re.compile(r"\^?((?:[\w/~-]|\\[^\w])*?)(?:(?<=/)\?)?(?:\$|\\Z)?")


class Place(NamedTuple):
    """Where an app is mounted, or a route is served. An empty host is every host."""

    host: str = ""
    path: str = ""

    def below(self, path: str) -> "Place":
        return Place(self.host, self.path + path)


def literal_routes(app: object) -> dict[str, list[str]]:
    """The paths that have no parameter, by host."""
    found: dict[str, list[str]] = {}
    for host, path in dict.fromkeys(_routes(app, Place(), ())):
        found.setdefault(host, []).append(path or "/")
    return found


def declared_root(app: object) -> str:
    """The prefix that the app is served under, if only the app has been told."""
    for layer in _layers(app):
        if _is_a(layer, "fastapi.applications", "FastAPI"):
            return str(layer.root_path or "")
        if _is_django(layer):
            return str(sys.modules["django.conf"].settings.FORCE_SCRIPT_NAME or "")
    return ""


def _layers(app: object) -> Iterator[Any]:
    """The app and all that it wraps. Attributes are read statically, since a proxy object may run code for any."""
    layers = [app]
    seen = {id(app)}
    for layer in layers:
        yield layer
        inner = [inspect.getattr_static(layer, name, None) for name in _INNER]
        inner = [each.__get__(layer) if inspect.ismemberdescriptor(each) else each for each in inner]
        if inspect.isfunction(layer):
            inner += [each for name, each in inspect.getclosurevars(layer).nonlocals.items() if name in _INNER]
        inner += _mapping(layer, "application_mapping").values()  # Channels' ProtocolTypeRouter.
        for each in inner:
            if callable(each) and id(each) not in seen and len(layers) < MAX_DEPTH:
                seen.add(id(each))
                layers.append(each)


def _routes(app: object, place: Place, within: tuple[int, ...]) -> Iterator[Place]:
    if id(app) in within:  # An app that is mounted in itself.
        return
    within = (*within, id(app))
    for layer in _layers(app):
        if _is_a(layer, "starlette.routing", "Router") or _is_a(layer, "starlette.applications", "Starlette"):
            yield from _starlette(layer.routes, place, within)
        elif _is_a(layer, "flask.app", "Flask"):
            yield from _flask(layer.url_map.iter_rules(), place)
        elif _is_django(layer):
            yield from _django(sys.modules["django.urls"].get_resolver().url_patterns, place.below("/"))
        elif _is_a(layer, "werkzeug.middleware.dispatcher", "DispatcherMiddleware"):
            for prefix, mounted in layer.mounts.items():
                yield from _routes(mounted, place.below(prefix), within)


def _starlette(routes: Iterable[Any], place: Place, within: tuple[int, ...]) -> Iterator[Place]:
    # Newer FastAPI keeps an included router as one entry, and this lists its routes with their prefixes.
    with_prefixes = getattr(sys.modules.get("fastapi.routing"), "iter_route_contexts", iter)
    for route in with_prefixes(routes):
        original = getattr(route, "original_route", route)
        path = getattr(route, "path", None)
        if _is_a(original, "starlette.routing", "Host"):
            yield from _routes(route.app, place if "{" in route.host else place._replace(host=route.host), within)
        elif path is None or "{" in path:
            continue
        elif _is_a(original, "starlette.routing", "Mount"):
            yield from _routes(route.app, place.below(path), within)
        else:
            yield place.below(path)


def _flask(rules: Iterable[Any], place: Place) -> Iterator[Place]:
    for rule in rules:
        if "<" not in rule.rule and not rule.build_only:
            host = rule.host if rule.host and "<" not in rule.host else place.host
            yield Place(host, place.path + rule.rule)


def _django(patterns: Iterable[Any], place: Place) -> Iterator[Place]:
    for entry in patterns:
        for path in _django_literals(entry.pattern):
            if hasattr(entry, "url_patterns"):
                yield from _django(entry.url_patterns, place.below(path))
            else:
                yield place.below(path)


def _django_literals(pattern: Any) -> list[str]:
    if _is_a(pattern, "django.urls.resolvers", "LocalePrefixPattern"):
        prefixes = [f"{code}/" for code, _ in sys.modules["django.conf"].settings.LANGUAGES]
        return prefixes if pattern.prefix_default_language else ["", *prefixes]
    if _is_a(pattern, "django.urls.resolvers", "RegexPattern"):
        literal = _LITERAL_REGEX.fullmatch(str(pattern))
        return [literal[1].replace("\\", "")] if literal else []
    return [] if "<" in str(pattern) else [str(pattern)]


def _is_django(layer: object) -> bool:
    return _is_a(layer, "django.core.handlers.base", "BaseHandler")


def _is_a(thing: object, module: str, name: str) -> bool:
    return issubclass(type(thing), getattr(sys.modules.get(module), name, ()))


def _mapping(layer: object, name: str) -> dict[str, Any]:
    found = inspect.getattr_static(layer, name, None)
    return found if isinstance(found, dict) else {}
