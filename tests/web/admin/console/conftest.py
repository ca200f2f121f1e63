import pytest

# The console asks every two seconds, which the tests would spend waiting.
QUICK_POLLS = "{ const every = setInterval; window.setInterval = (act, ms) => every(act, ms === 2000 ? 500 : ms); }"


@pytest.fixture
def tab(browser):
    """Fails the test on any script error, breach of the content policy, or request to elsewhere."""
    page = browser.new_page()
    page.add_init_script(QUICK_POLLS)
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda m: m.type == "error" and "Failed to load" not in m.text and faults.append(m.text))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def page(tab, address):
    tab.goto(f"{address}/_flygate/")
    return tab
