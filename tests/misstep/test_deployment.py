"""Behind a TLS proxy and under a sub-path, one setting is enough."""

import re
import subprocess
import sys

import httpx
import pytest

from tests.load import send, varied_run
from tests.migrated import migrated
from tests.server import Installation, Server
from tests.team import ROOT
from tests.thorough import only_if_thorough


@pytest.fixture(scope="module")
def under_a_sub_path(tmp_path_factory):
    server = Server(migrated(tmp_path_factory.mktemp("sub-path") / "data"))
    server.grpc_port = 0
    server.url += "/tools/misstep"
    server.environment["MISSTEP_PUBLIC_URL"] = server.url
    with server:
        server.run = varied_run(0)
        send(server, "shop", [server.run, *map(varied_run, range(1, 8))])
        yield server


def test_every_link_asset_and_request_keeps_the_prefix(under_a_sub_path, page):
    site = under_a_sub_path.url
    page.set_default_timeout(90_000)
    used, broken = set(), []
    page.on("request", lambda request: used.add(request.url))
    page.on("response", lambda response: response.status < 400 or broken.append(response.url))

    page.goto(f"{site}/p/shop/runs")
    assert page.url.startswith(f"{site}/sign-in?next=/tools/misstep/p/shop/runs")
    page.goto(under_a_sub_path.sign_in_url)
    page.goto(f"{site}/p/shop/")
    pages = page.eval_on_selector_all("nav a[href*='/p/shop/']", "all => all.map(a => a.href)")
    assert f"{site}/p/shop/runs" in pages
    for address in {*pages, f"{site}/p/shop/runs/{under_a_sub_path.run.trace_id}"}:
        page.goto(address)
        used.update(
            page.evaluate("""() => [...document.querySelectorAll("*")].flatMap(element =>
                ["href", "src", "action", "formaction", "hx-get", "hx-post"]
                    .filter(name => element.getAttribute(name))
                    .map(name => new URL(element.getAttribute(name), location).href))""")
        )
    page.goto(f"{site}/api/docs")
    page.wait_for_selector(".opblock")
    page.goto(f"{site}/p/shop/setup")

    assert site in page.inner_text("main")
    assert [url for url in used if url.startswith("http") and not url.startswith(site)] == []
    assert broken == []


def test_the_proxy_may_strip_the_prefix(under_a_sub_path):
    behind_proxy = under_a_sub_path.url.removesuffix("/tools/misstep")
    key = {"Authorization": f"Bearer {under_a_sub_path.key('shop')}"}

    with httpx.Client(base_url=behind_proxy, trust_env=False) as proxy:
        assert proxy.get("/").headers["Location"].startswith("/tools/misstep/sign-in")
        assert proxy.get("/static/css/misstep.css").status_code == 200
        listed = proxy.get("/api/v1/projects/shop/runs?page_size=1", headers=key).json()
    assert listed["next"].startswith(f"{under_a_sub_path.url}/api/v1/projects/shop/runs?")


@only_if_thorough
def test_the_deployment_checks_are_clean_in_the_team_set_up(tmp_path):
    team = Installation(
        tmp_path,
        DATABASE_URL="postgres://misstep:unused@127.0.0.1:1/misstep",
        MISSTEP_HOST="0.0.0.0",
        MISSTEP_PUBLIC_URL="https://example.com/misstep",
    )
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level=WARNING"]

    checked = subprocess.run(command, env=team.environment, capture_output=True, text=True)

    assert checked.returncode == 0, checked.stderr


def test_every_setting_is_documented():
    sources = [path.read_text() for path in (ROOT / "misstep").rglob("*.py")]
    documented = (ROOT / "docs" / "settings.md").read_text()

    read = set(re.findall(r'"(MISSTEP_[A-Z_]+)"', "".join(sources)))

    assert "MISSTEP_PUBLIC_URL" in read
    assert sorted(name for name in read if f"`{name}`" not in documented) == []
