"""Makes the parts of a `Gate` from its options, and hands each the others that it needs."""

from collections.abc import Mapping
from typing import NamedTuple

from flygate.gate import options
from flygate.gate.addresses.networks import Networks
from flygate.gate.addresses.verification import RobotVerifier
from flygate.gate.answers.exposures import Exposures
from flygate.gate.answers.inspector import Inspector
from flygate.gate.feed import Feed
from flygate.gate.firewall import Firewall, SparedAddresses
from flygate.gate.guessing.guessing import Guessing
from flygate.gate.judge import Judge
from flygate.gate.learner import Learner
from flygate.gate.lessons.index import LessonIndex
from flygate.gate.lessons.rules import SiteLessons
from flygate.gate.options import GateOptions, flag_setting, list_setting, setting
from flygate.gate.reports.decisions import Decisions
from flygate.gate.reports.exposures import ExposureReport
from flygate.gate.reports.figures import Figures
from flygate.gate.reports.visitors import VisitorAddresses
from flygate.gate.request.target import Targets
from flygate.gate.scoring.weights import Weights, load_weights, shipped_weights
from flygate.gate.site.visitors import Visitors
from flygate.gate.site_model import SiteModel
from flygate.gate.sync.replica import Replica
from flygate.gate.sync.setup import Setup
from flygate.gate.sync.syncer import Syncer
from flygate.gate.teaching import Teacher
from flygate.memory.ledger import DEFAULT_LOCATION
from flygate.memory.location import open_store


class Parts(NamedTuple):
    replica: Replica  # What this worker holds of the memory.
    syncer: Syncer  # Keeps that in step with the ledger.
    judge: Judge
    learner: Learner
    feed: Feed
    firewall: Firewall
    guessing: Guessing
    exposures: Exposures
    inspector: Inspector
    exposure_report: ExposureReport
    figures: Figures
    decisions: Decisions
    visitors: VisitorAddresses
    teacher: Teacher
    proxies: Networks


def assemble(
    given: GateOptions, *, background: bool, sees_responses: bool, reflexes: bool, circuit: bool, client_records: bool
) -> Parts:
    """Raises InputError for a bad option. It neither reads the memory nor starts a thread."""
    options.check_names(given)
    mode = options.mode_setting(given.get("mode"))
    hosts = options.sites_setting(given.get("sites"))
    allowed, allowed_prefixes = options.split_allowed(list_setting("allow", given.get("allow")))
    proxies = Networks(list_setting("trusted_proxies", given.get("trusted_proxies")), "trusted_proxies")
    user_content = options.prefixes_setting("user_content", given.get("user_content"))
    lists_addresses = flag_setting("list_addresses", given.get("list_addresses"), background)
    holds_guessers = flag_setting("hold_guessers", given.get("hold_guessers"), True)
    robots = _robot_verifier(given, background)
    weights = _weights(given)
    store = open_store(setting("memory", given.get("memory"), DEFAULT_LOCATION))

    targets = Targets(allowed_prefixes, user_content, reflexes)
    clients = Visitors()
    exposures = Exposures()

    def new_site(name: str, indexes: tuple[LessonIndex, ...]) -> SiteModel:
        return SiteModel(name, SiteLessons(indexes, robots.admits), clients, exposures, weights)

    replica = Replica(mode, hosts, clients, new_site)
    sets_mode = bool(setting("mode", given.get("mode")))
    setup = Setup(replica, sets_mode=sets_mode, sees_responses=sees_responses, background=background)
    syncer = Syncer(replica, store, setup)
    feed = Feed(replica, sees_responses)
    spared = SparedAddresses(replica, (allowed, proxies))
    guessing = Guessing(clients.address_key, clients.is_browser, spared.holds, enabled=holds_guessers)
    firewall = Firewall(replica, feed, robots, spared, guessing, lists=lists_addresses, background=background)
    inspector = Inspector(exposures)
    replica.key_listeners.append(guessing.identify)
    for part in firewall, exposures, inspector.linked, guessing.shared:
        replica.add_part(part)
    learner = Learner(syncer, firewall, guessing, inspector)
    judge = Judge(
        replica,
        learner,
        targets=targets,
        allowed=allowed,
        robots=robots,
        feed=feed,
        firewall=firewall,
        guessing=guessing,
        linked=inspector.linked,
        background=background,
        circuit=circuit,
        client_records=client_records,
    )
    exposure_report = ExposureReport(replica, exposures)
    decisions = Decisions(syncer)
    return Parts(
        replica=replica,
        syncer=syncer,
        judge=judge,
        learner=learner,
        feed=feed,
        firewall=firewall,
        guessing=guessing,
        exposures=exposures,
        inspector=inspector,
        exposure_report=exposure_report,
        figures=Figures(syncer, feed, exposure_report),
        decisions=decisions,
        visitors=VisitorAddresses(replica, decisions),
        teacher=Teacher(syncer, judge, decisions, targets, allowed, proxies),
        proxies=proxies,
    )


def _robot_verifier(given: GateOptions, background: bool) -> RobotVerifier:
    ranges = given.get("robot_ranges")
    if not isinstance(ranges, Mapping):
        ranges = list_setting("robot_ranges", ranges)
    uses_dns = flag_setting("verify_robots", given.get("verify_robots"), True) and background
    return RobotVerifier(ranges, list_setting("dns_servers", given.get("dns_servers")), uses_dns)


def _weights(given: GateOptions) -> Weights:
    file = setting("weights", given.get("weights"))
    return load_weights(file) if file else shipped_weights()
