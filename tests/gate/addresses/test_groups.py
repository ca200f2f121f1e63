import re
import subprocess
import sys

import pytest
from crawleruseragents import CRAWLER_USER_AGENTS_DATA
from typer.testing import CliRunner

from flygate.cli.main import app
from flygate.errors import InputError
from flygate.gate.addresses.groups import robot_group, robot_groups

WEBKIT = "AppleWebKit/537.36 (KHTML, like Gecko)"
PEOPLE = [
    f"Mozilla/5.0 (Windows NT 10.0; Win64; x64) {WEBKIT} Chrome/140.0.0.0 Safari/537.36 Edg/140.0.0.0",
    "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) AppleWebKit/605.1.15 Version/18.5 Mobile/15E148 Safari/604",
    f"Mozilla/5.0 (Linux; Android 10; CUBOT X30) {WEBKIT} Chrome/120.0.0.0 Mobile Safari/537.36",
    # The list has a pattern for each of these.
    f"Mozilla/5.0 (Linux; Android 15; CPH2557 Build/AP3A.240617.008; wv) {WEBKIT} Chrome/140.0 Instagram 390.0",
    f"Mozilla/5.0 (Linux; Android 14; SM-A546B; wv) {WEBKIT} Chrome/140.0 Mobile Safari/537.36 MetaIAB Facebook",
    f"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) {WEBKIT} Code/1.104.0 Chrome/138.0 Electron/37.3 Safari/537.36",
    f"Mozilla/5.0 (Linux; Android 13; wv) {WEBKIT} Chrome/120.0 Mobile Safari/537.36 Viber/22.1",
]


def groups_of(user_agent):
    return {group.name for group in robot_groups() if group.matches(user_agent)}


@pytest.mark.parametrize("user_agent", [*PEOPLE, "", "Mozilla/5.0 (compatible; Let's Encrypt validation server)"])
def test_people_and_certificate_authorities_are_in_no_group(user_agent):
    assert not groups_of(user_agent)


@pytest.mark.parametrize("user_agent", ["curl/8.5.0", "python-requests/2.32", "okhttp/4.12", "Go-http-client/2.0"])
def test_general_libraries_are_only_in_a_group_that_warns(user_agent):
    assert groups_of(user_agent) == {"http-library"}
    assert "webhooks" in robot_group("HTTP libraries").caution


@pytest.mark.parametrize(
    "user_agent",
    [
        "Stripe/1.0 (+https://stripe.com/docs/webhooks)",
        "PayPal IPN ( https://www.paypal.com/ipn )",
        "PayPal/AUHD-214.0-58843824",
        "Shopify-Captain-Hook",
        "Mollie HTTP client/1.0",
        "GitHub-Hookshot/8d33975",
        "Adyen HttpClient 1.0",
        "Svix-Webhooks/1.4",
        "Mozilla/4.0 (compatible; cron-job.org; http://cron-job.org/abuse/)",
    ],
)
def test_services_that_call_the_site_are_in_no_group(user_agent):
    assert not groups_of(user_agent)


def test_no_example_of_a_webhook_in_the_list_is_in_a_group_of_crawlers():
    callers = [robot for robot in CRAWLER_USER_AGENTS_DATA if "webhook" in robot.get("description", "").lower()]
    examples = [each for robot in callers for each in robot["instances"]]
    assert len(examples) > 5
    assert {group for each in examples for group in groups_of(each)} <= {"http-library"}


def test_the_command_lists_a_groups_members():
    members = CliRunner().invoke(app, ["groups", "seo"], catch_exceptions=False).stdout.splitlines()
    assert {"AhrefsBot", "AhrefsSiteAudit", "SemrushBot", "MJ12bot"} <= set(members)
    assert not re.search(r"(?i)stripe|paypal|shopify|mollie|\\", "".join(members))


def test_groups_go_by_the_names_that_people_use():
    assert robot_group("AI crawlers").matches(f"Mozilla/5.0 {WEBKIT}; compatible; GPTBot/1.2")
    assert robot_group("attack-tools").matches("sqlmap/1.8#stable (https://sqlmap.org)")
    assert robot_group("scanner").matches("Mozilla/5.0 (X11; Linux x86_64) Nikto/2.5.0")
    assert not robot_group("ai").matches("Googlebot/2.1 (+http://www.google.com/bot.html)")
    with pytest.raises(InputError, match=r"no group of robots called 'baddies'.*ai-crawler"):
        robot_group("baddies")


@pytest.mark.parametrize("name", ["ai-crawler", "scanner", "search-engine", "seo"])
def test_a_group_holds_most_of_the_lists_own_examples(name):
    examples = [each for robot in CRAWLER_USER_AGENTS_DATA if name in robot["tags"] for each in robot["instances"]]
    if name == "seo":  # The list puts webhooks and much else there too.
        examples = [each for each in examples if re.search("(?i)bot|spider|crawl|seo", each)]
    assert sum(map(robot_group(name).matches, examples)) > 0.85 * len(examples)


def test_neither_the_list_nor_dns_is_loaded_until_it_is_needed():
    code = (
        "import sys; from flygate.gate.addresses import listing, verification;"
        "verification.RobotVerifier(use_dns=True);"
        "print({'crawleruseragents', 'dns'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
