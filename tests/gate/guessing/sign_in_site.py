"""Django's own login, and an API behind HTTP Basic that asks Django's users."""

import base64
import os

import django
from django.conf import settings

from flygate import FlyGate, FlyGateWSGI

PASSWORD = "correct horse"
FORM = "<h1>Sign in</h1><form method=post>{% csrf_token %}{{ form }}<button>Sign in</button></form>"

settings.configure(
    SECRET_KEY="test",
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",  # Without its Content-Length, Traefik cuts some answers off.
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": os.environ["USERS_DB"]}},
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "OPTIONS": {"loaders": [("django.template.loaders.locmem.Loader", {"registration/login.html": FORM})]},
        }
    ],
    LOGIN_REDIRECT_URL="/",
)
django.setup()

from django.contrib.auth import authenticate  # noqa: E402 (these need the settings)
from django.contrib.auth.models import User  # noqa: E402
from django.contrib.auth.views import LoginView  # noqa: E402
from django.core.asgi import get_asgi_application  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.core.wsgi import get_wsgi_application  # noqa: E402
from django.http import HttpResponse  # noqa: E402
from django.urls import path  # noqa: E402


def api(request):
    encoded = request.headers.get("authorization", "").removeprefix("Basic ")
    name, _, password = base64.b64decode(encoded).decode().partition(":")
    if authenticate(username=name, password=password):
        return HttpResponse(name)
    return HttpResponse("Who are you?", status=401, headers={"WWW-Authenticate": "Basic"})


urlpatterns = [
    path("", lambda request: HttpResponse(f"Hello, {request.user}")),
    path("accounts/login/", LoginView.as_view()),
    path("api/user", api),
]
application = get_wsgi_application()


def behind_asgi():
    return FlyGate(get_asgi_application())


def behind_wsgi():
    return FlyGateWSGI(application)


if __name__ == "__main__":
    call_command("migrate", verbosity=0)
    User.objects.create_user("ada", password=PASSWORD)
