"""Contrast, small screens, strangers' text and the keyboard."""

import pytest
from playwright.sync_api import expect

from tests.web.admin.console.steps import PROBE, button, sign_in

MARKUP, TAG = '<img src=x onerror="document.title=1">', "<marquee>"  # In a decision, what follows a = is masked.

# WCAG 2's ratio for each visible text, against the backgrounds behind it. A canvas mixes the colours.
CONTRASTS = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) (canvas.fillStyle = colour), canvas.fillRect(0, 0, 1, 1);
    const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => linear(c / 255));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (node) => (node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : []);
  const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
  const contrast = (node, ink) => {
    const [back, front] = [luminance(behind(node)), luminance([ink])];
    return [Math.max(back / front, front / back), node.placeholder ?? node.textContent];
  };
  const visible = [...document.querySelectorAll("body *")].filter((node) => node.checkVisibility() && !node.disabled);
  return [
    ...visible.filter(hasText).map((n) => contrast(n, getComputedStyle(n)[n instanceof SVGElement ? "fill" : "color"])),
    ...visible.filter((n) => n.placeholder).map((n) => contrast(n, getComputedStyle(n, "::placeholder").color)),
  ];
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_text_has_enough_contrast(page, token, site, gate, scheme):
    gate.punish(PROBE)
    gate.reward(PROBE)
    for path in "/about", "/.env":
        site.get(path)
    gate.switch_mode("shadow")
    site.get("/.git/config")
    page.emulate_media(color_scheme=scheme)
    sign_in(page, token)
    page.get_by_text("The whole score").click()
    for part in "#decisions .shadow", "#lessons .ended", "#cells":
        expect(page.locator(part)).to_be_visible()
    button(page, "Punish /about").click()
    expect(page.get_by_role("dialog")).to_contain_text("Careful")
    contrasts = page.evaluate(CONTRASTS)
    assert len(contrasts) > 80
    assert [text for ratio, text in contrasts if ratio < 4.5] == []


def test_strangers_text_stays_text_and_fits_a_phone(page, token, gate):
    gate.judge(f"/{TAG}\u202egnp.exe", "</p><script>alert(1)</script>")
    gate.judge("/" + "w-" * 400, "W" * 500)
    gate.judge("/what%3F")
    gate.punish(f"/lesson/{MARKUP}", note=MARKUP + "W" * 500)
    page.set_viewport_size({"width": 320, "height": 640})
    sign_in(page, token)
    expect(page.locator("#decisions")).to_contain_text(f"{TAG}\\u{{202e}}gnp.exe")
    expect(page.locator("#decisions")).to_contain_text("<script>")
    expect(page.locator("#lessons")).to_contain_text(MARKUP)
    for at, shown in enumerate(["/what?", "/w-w-", TAG]):
        row = page.locator("#decisions li").nth(at)
        row.locator(".link").click()
        expect(page.locator("#verdict")).to_contain_text(shown)
        row.get_by_text("Punish").click()
        expect(page.get_by_role("dialog")).to_contain_text(shown)
        assert page.evaluate("preview.scrollWidth <= preview.clientWidth")
        button(page, "Cancel").click()
        assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert (page.title(), page.locator("main img[src=x], main script, main marquee").count()) == ("flygate console", 0)


def test_it_can_be_worked_by_keyboard_and_a_risky_lesson_is_never_the_default(page, token, site, gate):
    def tab_to(name):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent") == name:
                return page.keyboard.press("Enter")
        pytest.fail(f"the keyboard does not reach {name}")

    site.get("/about")
    sign_in(page, token)
    expect(page.locator("#decisions")).to_contain_text("/about")
    tab_to("Punish /about")
    expect(page.get_by_role("dialog")).to_contain_text("a page that the site serves")
    expect(button(page, "Cancel")).to_be_focused()
    page.keyboard.press("Escape")
    expect(button(page, "Punish /about")).to_be_focused()
    assert not gate.lessons()
    page.keyboard.press("Enter")
    expect(button(page, "Cancel")).to_be_focused()
    tab_to("Punish anyway")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator("#lessons")).to_contain_text("/about")
    tab_to("Shadow")
    expect(button(page, "Switch")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#warnings")).to_contain_text("Shadow mode")
    assert gate.mode == "shadow"
