"""What axe finds on a page in the browser."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.thorough import IS_THOROUGH

# Preloading would have axe look for the imported stylesheets beside the page.
_OPTIONS = {"preload": False, "resultTypes": ["violations"]}


def violations(page, **options):
    """Axe's script is large, so a page gets it once."""
    if page.evaluate("'axe' in window"):
        return page.evaluate("async (o) => (await axe.run(o)).violations", _OPTIONS | options)
    return Axe().run(page, options=_OPTIONS | options).response["violations"]


def serious_violations(page, **options):
    return [
        (each["id"], each["nodes"][0]["html"])
        for each in violations(page, **options)
        if each["impact"] in ("serious", "critical")
    ]


def serious_violations_in_either_theme(page):
    """By every rule in the light, and by contrast in the dark, where only colours differ."""
    found = []
    themes = [("light", {}), ("dark", {"runOnly": ["color-contrast"]})]
    for theme, options in themes if IS_THOROUGH else themes[:1]:
        page.emulate_media(color_scheme=theme, reduced_motion="reduce")
        expect(page.locator("html")).to_have_attribute("data-theme", theme)
        found += [(theme, *each) for each in serious_violations(page, **options)]
    return found
