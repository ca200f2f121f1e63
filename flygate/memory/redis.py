"""The ledger in Redis or Valkey. Each operation is one Lua script, so it is atomic."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import redis
from msgspec import json

from flygate.memory.ledger import (
    CURSORS_KEPT,
    FORMAT_VERSION,
    LIMITS,
    REPORTS,
    Changes,
    Entry,
    parse_entries,
    unusable,
)
from flygate.memory.redis_client import open_client, risk_of_loss

# `about` holds the format and identity. `entries` maps "kind key" to JSON. Sorted sets order those names:
# `order` for followers, `kind:<kind>` for limits and scans, `expiry` for compaction. `cursors` are the recent ones.
_PRELUDE = """
local function key(name) return 'flygate:' .. name end
local function kind_of(name) return string.match(name, '^%S+') end
local function drop(names)
  for _, name in ipairs(names) do
    redis.call('HDEL', key 'entries', name)
    for _, set in ipairs {'order', 'expiry', 'kind:' .. kind_of(name)} do redis.call('ZREM', key(set), name) end
  end
end
local function fetch(names)
  local found = {}
  for at = 1, #names, 1000 do
    local some = redis.call('HMGET', key 'entries', unpack(names, at, math.min(at + 999, #names)))
    for index, entry in ipairs(some) do some[index] = entry or '' end
    found[#found + 1] = table.concat(some, '\\n')
  end
  return table.concat(found, '\\n')
end
local version = redis.call('HGET', key 'about', 'version')
if not version then
  if ARGV[2] == '' then return redis.error_reply('it holds no flygate memory') end
  redis.call('HSET', key 'about', 'version', ARGV[1], 'identity', ARGV[2], 'seq', 0)
  redis.call('ZADD', key 'cursors', 0, '0')
elseif version ~= ARGV[1] then
  return redis.error_reply('its format is version ' .. version .. ', and this flygate reads ' .. ARGV[1])
end
"""
# The first command is a write, since a full Redis refuses a script only until it has written something.
_WRITE = """
local clock = redis.call('TIME')
local seq = math.max(tonumber(redis.call('HGET', key 'about', 'seq')), clock[1] * 1000000 + clock[2])
local cursor = string.format('%.0f', seq + #ARGV)
redis.call('HSET', key 'about', 'seq', cursor)
redis.call('ZADD', key 'cursors', cursor, cursor)
for _, kind in ipairs(cjson.decode(ARGV[3])) do drop(redis.call('ZRANGE', key('kind:' .. kind), 0, -1)) end
for at = 4, #ARGV, 4 do
  local name, score = ARGV[at], string.format('%.0f', seq + at)
  redis.call('HSET', key 'entries', name, ARGV[at + 1])
  redis.call('ZADD', key('kind:' .. kind_of(name)), score, name)
  if ARGV[at + 2] == '1' then redis.call('ZADD', key 'order', score, name) end
  if ARGV[at + 3] == '' then redis.call('ZREM', key 'expiry', name)
  else redis.call('ZADD', key 'expiry', ARGV[at + 3], name) end
end
"""
_READ = """
local about = redis.call('HMGET', key 'about', 'identity', 'seq')
local nearest = redis.call('ZREVRANGEBYSCORE', key 'cursors', ARGV[3], '-inf', 'LIMIT', 0, 1)[1] or ARGV[3]
return {about[1], about[2], nearest, fetch(redis.call('ZRANGEBYSCORE', key 'order', '(' .. ARGV[3], '+inf'))}
"""
_SCAN = "return fetch(redis.call('ZREVRANGE', key('kind:' .. ARGV[3]), 0, ARGV[4] - 1))"
_COMPACT = """
drop(redis.call('ZRANGEBYSCORE', key 'expiry', '-inf', '(' .. ARGV[3]))
for kind, limit in pairs(cjson.decode(ARGV[4])) do drop(redis.call('ZRANGE', key('kind:' .. kind), 0, -limit - 1)) end
redis.call('ZREMRANGEBYRANK', key 'cursors', 0, -ARGV[5] - 1)
"""


class RedisStore:
    def __init__(self, url: str, create: bool = True) -> None:
        self._client, self.location = open_client(url)
        self._url = url
        self._create = create

    def write(self, entries: Sequence[Entry], clear: Collection[str] = ()) -> None:
        fields: list[object] = []
        for entry in entries:
            expires = "" if entry.expires is None else entry.expires
            fields += f"{entry.kind} {entry.key}", json.encode(entry), int(entry.kind not in REPORTS), expires
        self._run(_WRITE, json.encode(list(clear)), *fields)

    def read(self, after: int) -> Changes:
        identity, cursor, nearest, entries = self._run(_READ, after)
        return Changes(identity.decode(), int(cursor), parse_entries(entries, self.location), int(nearest) != after)

    def scan(self, kind: str, limit: int) -> list[Entry]:
        return parse_entries(self._run(_SCAN, kind, limit), self.location)

    def compact(self, now: float, limits: Mapping[str, int] = LIMITS) -> None:
        self._run(_COMPACT, now, json.encode(limits), CURSORS_KEPT)

    def risk_of_loss(self) -> str | None:
        try:
            return risk_of_loss(self._client)
        except redis.RedisError as error:
            raise unusable(self.location, error) from None

    def after_fork(self) -> None:
        self._client, _ = open_client(self._url)

    def close(self) -> None:
        self._client.close()

    def _run(self, script: str, *arguments: Any) -> Any:
        identity = secrets.token_hex(16) if self._create else ""
        try:
            return self._client.register_script(_PRELUDE + script)(args=[FORMAT_VERSION, identity, *arguments])
        except (redis.RedisError, TypeError, ValueError, AttributeError) as error:  # An option may fail only now.
            raise unusable(self.location, error) from None
