"""Made-up files, by their path. Every key and password is random."""

import base64
import bz2
import gzip
import io
import json
import lzma
import mimetypes
import random
import tarfile
import zipfile

rng = random.Random(7)


def noise(length=30):
    return base64.b64encode(rng.randbytes(length)).decode()


def armour(kind):
    return f"-----BEGIN {kind}-----\n" + "".join(f"{noise(48)}\n" for _ in range(20)) + f"-----END {kind}-----\n"


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tarred(name, text):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(text)
        archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def page(title, text=""):
    return f"<!DOCTYPE html>\n<html><head><title>{title}</title></head><body><pre>{text}</pre></body></html>"


def as_bytes(body):
    return body if isinstance(body, bytes) else body.encode()


def type_of(path, body):
    if as_bytes(body).lower().startswith((b"<!doctype html", b"<html")):
        return "text/html"
    if as_bytes(body).startswith((b'{"', b"[{")):
        return "application/json"
    return mimetypes.guess_type(path)[0] or "application/octet-stream"


PASSWORD = "q7Rk2vXw9LpZ"
KEY = armour("RSA PRIVATE KEY")
DOTENV = f"APP_ENV=production\nDB_HOST=db\nDB_PASSWORD={PASSWORD}\n"
DUMP = "--\n-- PostgreSQL database dump\n--\n\n" + f"INSERT INTO people VALUES (1, '{PASSWORD}');\n" * 300
LOG = "2026-06-01 10:00:00,123 ERROR shop.cart: no such item\n" * 20
SQLITE = b"SQLite format 3\0" + bytes(200)
BCRYPT = "$2y$10$" + "aB3dE6gH9jK2mN5pQ8sT1v" * 2 + "W4yZ7bC0e"

SECRET = {
    "/.env": DOTENV,
    "/app/.env.local": "PASSWORD=hunter\n",
    "/variables.txt": DOTENV,
    "/start.sh": f"#!/bin/sh\nexport STRIPE_SECRET_KEY=sk_live_{noise(18).replace('/', 'a').replace('+', 'b')}\n",
    "/.aws/credentials": f"[default]\naws_access_key_id = AKIA{'Q7RK' * 4}\naws_secret_access_key = {noise()}\n",
    "/aws.txt": f"[default]\naws_access_key_id = AKIA{'Q7RK' * 4}\naws_secret_access_key = {noise()}\n",
    "/.npmrc": f"//registry.example/:_authToken={noise()}\n",
    "/.netrc": f"machine code.example login ann password {PASSWORD}\n",
    "/.pgpass": f"db:5432:shop:shop:{PASSWORD}\n",
    "/.git-credentials": f"https://ann:{PASSWORD}@code.example\n",
    "/.htpasswd": f"ann:{BCRYPT}\n",
    "/users.csv": f"id,email,password\n1,ann@shop.example,{BCRYPT}\n",
    "/.docker/config.json": json.dumps({"auths": {"registry.example": {"auth": noise()}}}),
    "/kubeconfig": f"apiVersion: v1\nkind: Config\nusers:\n- name: admin\n  user:\n    client-key-data: {noise(300)}\n",
    "/wp-config.php.bak": f"<?php\ndefine( 'DB_NAME', 'blog' );\ndefine( 'DB_PASSWORD', '{PASSWORD}' );\n",
    "/wp-config.txt": f"<?php\ndefine('DB_PASSWORD', '{PASSWORD}');\n",
    "/local.php.txt": f"<?php\nreturn ['db' => ['user' => 'shop', 'password' => '{PASSWORD}']];\n",
    "/web.config": f'<configuration><add connectionString="Server=db;Uid=sa;Pwd={PASSWORD};" /></configuration>',
    "/WEB-INF/context.xml": f'<Context><Resource username="shop" password="{PASSWORD}" /></Context>',
    "/app/etc/local.xml": f"<config><connection><password><![CDATA[{PASSWORD}]]></password></connection></config>",
    "/application.properties": f"server.port=8080\nspring.datasource.password={PASSWORD}\n",
    "/app.ini": f"[database]\nUSER = shop\nPASSWD = {PASSWORD}\n",
    "/site.toml": f'[mail]\nuser = "shop"\npassword = "{PASSWORD}"\n',
    "/values.yaml": f"redis:\n  url: redis://:{PASSWORD}@cache:6379/0\n",
    "/config/secrets.yml": f"production:\n  secret_key_base: {rng.randbytes(64).hex()}\n",
    "/config/master.key": rng.randbytes(16).hex(),
    "/config.js": f"module.exports = {{ db: {{ user: 'shop', password: '{PASSWORD}' }} }};\n",
    "/sftp.json": json.dumps({"host": "shop.example", "username": "deploy", "password": PASSWORD}),
    "/gcp.json": json.dumps({"type": "service_account", "private_key": armour("PRIVATE KEY")}),
    "/debug/vars": json.dumps({"PATH": "/usr/bin", "HOME": "/root", "HOSTNAME": "web", "LANG": "C"}),
    "/api/config": json.dumps({"database": {"host": "db", "password": PASSWORD}}),
    "/environ": b"PATH=/usr/bin\0HOME=/root\0",
    "/terraform.tfstate": json.dumps({"version": 4, "terraform_version": "1.9.0"}, indent=2),
    "/tls/site.pem": armour("CERTIFICATE") + KEY,
    "/deploy": armour("OPENSSH PRIVATE KEY"),
    "/wg0.conf": f"[Interface]\nPrivateKey = {noise(32)}\n",
    "/.git/logs/HEAD": f"{'0' * 40} {rng.randbytes(20).hex()} Ann <ann@shop.example> 1 +0000\tclone\n",
    "/.git/refs/heads/main": f"{rng.randbytes(20).hex()}\n",
    "/export": DUMP,
    "/export.txt": DUMP.encode("utf-16"),
    "/nightly.xz": lzma.compress(DUMP.encode()),
    "/nightly.bz2": bz2.compress(DUMP.encode()),
    "/nightly.zip": zipped(**{"shop.sql": DUMP}),
    "/site.tgz": tarred("site/.env", DOTENV),
    "/shop.sql": "CREATE TABLE users (name text);\nINSERT INTO users VALUES ('ann');\n",
    "/cache.bin": b"REDIS0011" + rng.randbytes(200),
    "/heapdump": b"JAVA PROFILE 1.0.2\0" + rng.randbytes(200),
    "/i.php": page("phpinfo()"),
    "/server.js": f"import mysql from 'mysql';\nmysql.connect({{ user: 'shop', password: '{PASSWORD}' }});\n",
    "/connect.inc": f"<?php\n$link = mysqli_connect('localhost', 'shop', '{PASSWORD}', 'shop');\n",
    "/db.inc": f"<?php\n$pdo = new PDO('mysql:host=db;dbname=shop', 'shop', '{PASSWORD}');\n",
    "/nightly.sh": f"#!/bin/sh\nmysqldump -u root -p{PASSWORD} shop > shop.sql\n",
    "/keys.csv": f"Access key ID,Secret access key\nAKIA{'Q7RK' * 4},{noise()}\n",
    "/out.txt": "mysqldump: [Warning] A password was given.\n-- MySQL dump 10.13\n",
    "/vars.txt": f'declare -x DB_PASSWORD="{PASSWORD}"\n',
    "/app.json": json.dumps({"Default": f"Server=db; Persist Security Info=True; Password={PASSWORD}"}),
    "/backups/shop-1.2.zip": zipped(**{"shop.sql": DUMP}),
    "/tls.yaml": f"kind: Secret\ndata:\n  tls.key: {base64.b64encode(KEY.encode()).decode()}\n",
    "/configprops": json.dumps({"contexts": {"shop": {"beans": {"datasource": {"password": PASSWORD}}}}}),
    "/inventory": f"[db]\ndb1 ansible_user=root ansible_password={PASSWORD}\n",
    "/shop.service": f"[Service]\nEnvironment=DB_PASSWORD={PASSWORD}\n",
    "/bootstrap.yml": f"url: jdbc:mysql://db/shop?user=shop&password={PASSWORD}\n",
    "/conf/shop-1.0.properties": f"db.password={PASSWORD}\n",
    "/passwd": "root:x:0:0:root:/root:/bin/bash\n",
}
REVEALING = {
    "/logs/app.log": LOG,
    "/error_log": "[Mon Jun 01 10:00:00.123 2026] [php:error] [pid 7] script not found\n" * 9,
    "/access.log": '192.0.2.1 - - [01/Jun/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 5\n' * 9,
    "/app.log": '{"level":"error","time":"2026-06-01T10:00:00Z","msg":"no such item"}\n' * 9,
    "/npm-debug.log": "0 info it worked if it ends with ok\n1 verbose cli\n",
    "/old/www.zip": zipped(**{"index.html": "Hello"}),
    "/shop.example.com.tar.gz": gzip.compress(rng.randbytes(9000)),
    "/public_html.rar": b"Rar!\x1a\x07\0" + rng.randbytes(200),
    "/uploads/": page("Index of /uploads"),
    "/nginx_status": "Active connections: 2\n",
    "/server-info": page("Server Information"),
    "/metrics": "# HELP go_goroutines Number of goroutines.\n",
    "/.DS_Store": b"\0\0\0\x01Bud1" + bytes(90),
}
ORDINARY = {
    "/posts/keys": page("Keep keys safe", DOTENV + KEY + DUMP),
    "/posts/phpinfo": page("What phpinfo() gives away"),
    "/.env": page("Shop"),
    "/.env.example": "DB_HOST=localhost\nDB_PASSWORD=\nAPI_KEY=your-key-here\nSECRET_KEY=changeme\n",
    "/docker-compose.yml": "services:\n  db:\n    environment:\n      POSTGRES_PASSWORD: ${DB_PASSWORD}\n",
    "/config.json": json.dumps({"apiKey": noise(), "sentryDsn": f"https://{rng.randbytes(16).hex()}@log.example/1"}),
    "/env.js": f"window.env = {{ API_URL: '/api', MAPS_API_KEY: '{noise()}', STRIPE_KEY: 'pk_live_{noise(9)}' }};",
    "/locales/de.json": json.dumps({"password": "Passwort", "newPassword": "Kennwort-Hinweis"}),
    "/api/session": json.dumps({"access_token": noise(), "refresh_token": noise(), "csrf_token": noise()}),
    "/api/meetings/7": json.dumps({"topic": "Tea", "password": PASSWORD}),
    "/api/posts/7": json.dumps({"body": f"My file says:\n{DOTENV}and\n{KEY}"}),
    "/feed.xml": f'<?xml version="1.0"?><rss><item><description>\n{DOTENV}</description></item></rss>',
    "/README.md": f"# Shop\n\n```\n{DOTENV}```\n",
    "/install.sh": '#!/bin/sh\nPASSWORD="$(openssl rand -hex 16)"\nTOKEN=$1\n',
    "/openapi.json": json.dumps({"openapi": "3.1.0", "example": {"password": PASSWORD}}),
    "/.well-known/openid-configuration": json.dumps({"token_endpoint": "https://shop.example/token"}),
    "/.well-known/acme-challenge/x": f"{noise()}.{noise()}",
    "/ann.keys": f"ssh-ed25519 {noise(51)}\n",
    "/ca.pem": armour("CERTIFICATE"),
    "/lessons/fruit.sql": "CREATE TABLE fruit (name text);\nINSERT INTO fruit VALUES ('fig');\n",
    "/tool.git/HEAD": "ref: refs/heads/main\n",
    "/releases/tool-1.2.tar.gz": tarred("tool/tests/key.pem", KEY),
    "/press-kit.zip": zipped(**{"logo.txt": "Shop"}),
    "/sitemap.xml.gz": gzip.compress(b"<urlset></urlset>"),
    "/pub/": page("Index of /pub"),
    "/changelog.txt": "2026-06-01 10:00 Mended the basket\n",
    "/assets/nl.json": json.dumps({"smtp": {"password": "Wachtwoord"}, "DB_PASSWORD": "2FA-Code"}),
    "/strings/pl.json": json.dumps({"user": "Login", "password": "Hasło", "newPassword": "Powtórz"}),
    "/js/settings.js": "const DB_PASSWORD = '#db-pass1';\nconst fields = { password: 'input[type=password]' };\n",
    "/api/settings": json.dumps({"ldap": True, "password": "disabled", "forgot_password": "mailto:it@shop.example"}),
    "/package.json": json.dumps({"author": "Ann", "dependencies": {"make-password": "1.7.1-rc.2", "pwd": ">=1.0"}}),
    "/events.json": json.dumps([{"title": "Tea", "password": PASSWORD}, {"pass": "Stelvio-2757m"}]),
    "/api/guest": json.dumps({"jwt": noise(), "secret": noise()}),
    "/api/questions/7": json.dumps({"body": f"Why does my hash '{BCRYPT}' fail?"}),
    "/search_index.json": json.dumps({"text": f"Set it to {{ 'DB_PASSWORD': '{PASSWORD}' }} and restart"}),
    "/app.js.map": json.dumps({"sourcesContent": [f"const demo = {{ user: 'ann', password: '{PASSWORD}' }};\n"]}),
    "/get/compose.yml": "services:\n  db:\n    image: postgres\n    environment:\n      DB_PASSWORD: postgres\n",
    "/get.sh": f"#!/bin/sh\nGPG_KEY={rng.randbytes(20).hex()}\n",
    "/el9/repodata/primary.sqlite.xz": lzma.compress(SQLITE),
    "/maps/city.mbtiles": SQLITE,
    "/packages/geo-1.2.0-py3-none-any.whl": zipped(**{"geo/places.db": SQLITE}),
    "/asset-manifest.json": json.dumps({"user": "js/1.js", "password": "js/42.8f3a1c2b.chunk.js"}),
    "/app-config.json": json.dumps({"auth": {"resetPassword": "B2C_1_reset"}, "WRONG_PASSWORD": "ERR-4012"}),
    "/health": json.dumps({"status": "UP"}),
}
