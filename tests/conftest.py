import gc
import os

import pytest
from hypothesis import settings

from tests.name_server import NameServer
from tests.servers import need

UNWANTED_FEATURES = [
    # Chromium would draw its own toolbar for each new window, which doubles a page's CPU time.
    *"InitialWebUI PreloadTopChromeWebUI WebUIOmniboxAimPopup WebUIOmniboxPopup WebUIReloadButton".split(),
    "SpareRendererForSitePerProcess",
    # This list replaces Playwright's. These of it ask other hosts, or disturb its control of a page.
    *"AimEnabled LensOverlay MediaRouter NetworkTimeServiceQuerying OptimizationHints PreconnectToSearch".split(),
    *"AvoidUnnecessaryBeforeUnloadCheckSync AvoidCorsURLLoaderRestartOnRedirect DestroyProfileOnBrowserClose".split(),
    *"HttpsUpgrades HttpsFirstBalancedModeAutoEnable PaintHolding ThirdPartyStoragePartitioning Translate".split(),
]
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    f"--disable-features={','.join(UNWANTED_FEATURES)}",
    "--disable-gpu",
    "--disable-sync",
    "--no-pings",
]
MAX_WORKERS = 8

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# The workers fill every core, so NumPy's own threads would only wait for one another.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
# The tests start hundreds of Pythons, and each would compile flygate's source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_xdist_auto_num_workers():
    """More than there are cores, since many tests wait for a server."""
    return min((os.cpu_count() or 1) + 1, MAX_WORKERS)


def pytest_collection_finish():
    """Otherwise each full collection of garbage walks every library that any test has imported."""
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def _no_settings_from_outside():
    """A gate that verifies a robot asks a name server that knows nothing, and never the system's."""
    with pytest.MonkeyPatch.context() as patch, NameServer() as names:
        for name in [name for name in os.environ if name.startswith("FLYGATE_")]:
            patch.delenv(name)
        patch.setenv("FLYGATE_DNS_SERVERS", names.address)
        patch.setattr("dns.resolver.Resolver.read_resolv_conf", _refuse_system_resolver)
        yield


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need("chromium"), args=QUIET)


def _refuse_system_resolver(*_):
    raise AssertionError("tests must not ask the system's resolver")
