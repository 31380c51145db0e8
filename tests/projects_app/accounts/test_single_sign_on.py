"""Signs in against a real OpenID provider on loopback."""

import runpy
import subprocess
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from misstep.system.processes import die_with_parent
from projects_app.accounts.invitations import invite
from tests.cast import Script, record
from tests.people import PASSWORD, member
from tests.server import free_port, is_listening, wait_for
from traces_app.models import Membership, Project, Review

pytestmark = pytest.mark.django_db
http = httpx.Client(trust_env=False)
PROVIDER = Path(__file__).parents[3] / ".tools/provider/bin/oidc-provider-mock"


@pytest.fixture(scope="module")
def issuer():
    if not PROVIDER.exists():
        pytest.skip("the OpenID provider is not installed; `make test` installs it")
    port = free_port()
    command = [PROVIDER, "--host=127.0.0.1", f"--port={port}", "--require-nonce=true"]
    with subprocess.Popen(command, preexec_fn=die_with_parent) as provider:
        try:
            wait_for(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}"
        finally:
            provider.terminate()


@pytest.fixture(autouse=True)
def configured(settings, issuer):
    settings.OIDC_ISSUER = issuer
    settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = "misstep", "client secret"
    settings.OIDC_ROLES = {
        "staff": ["viewer"],
        "leads": ["support:admin"],
        "graders": ["support:reviewer"],
        "ops": ["site-admin"],
    }


def way_back(client, subject, page="/projects", action="", **claims):
    """The address to which the provider sends the browser, once this person has signed in there."""
    to_provider = client.get("/sign-on", {"next": page}).url
    http.put(httpx.URL(to_provider).join(f"/users/{subject}"), json=claims).raise_for_status()
    return http.post(to_provider, data={"sub": subject, "action": action}).headers["Location"]


def sign_on(subject, client=None, **options):
    client = client or Client()
    client.page = client.get(way_back(client, subject, **options), follow=True)
    client.user = get_user(client)
    return client


def roles(user):
    return dict(Membership.objects.filter(user=user).values_list("project__name", "role"))


def test_the_first_sign_in_makes_an_account_with_the_highest_roles_of_its_groups(project):
    Project.objects.create(name="other")
    groups = ["graders", "staff", "leads", "unknown"]
    client = sign_on("s-1", preferred_username="ana", groups=groups)

    assert client.page.redirect_chain == [("/projects", 302)]
    assert (client.user.username, client.user.is_superuser) == ("ana", False)
    assert roles(client.user) == {"support": "admin", "other": "viewer"}
    assert client.session.get_expiry_age() == pytest.approx(12 * 3600, abs=60)


def test_the_request_has_a_state_a_nonce_and_a_code_challenge():
    sent = parse_qs(urlsplit(Client().get("/sign-on").url).query)
    assert {"state", "nonce", "code_challenge"} <= set(sent)
    assert sent["redirect_uri"] == ["http://testserver/sign-on/callback"]


def test_the_subject_finds_the_account_whatever_else_has_changed(project):
    first = sign_on("s-1", email="ana@example.com", groups=["staff"]).user
    assert sign_on("s-1", email="a.new.name@example.com", groups="staff").user == first


@pytest.mark.parametrize("verified", [False, True])
@pytest.mark.parametrize("name", ["ana", "ANA", "owner", "annotator"])
def test_an_address_or_a_name_takes_over_no_account_and_no_reviews(project, name, verified):
    ana = member(project, "admin", "ana").user
    User.objects.update(email="ana@example.com")
    run = record(project, Script(outcome="failure").say("Done"))
    Review.objects.create(trace=run.first_trace, reviewer="annotator")

    claims = {"email": "ana@example.com", "email_verified": verified, "preferred_username": name}
    stranger = sign_on("s-2", groups=["staff"], **claims).user

    assert (stranger.username, roles(stranger)) == (f"{name}-2", {"support": "viewer"})
    assert not ana.identities.exists()


def test_the_same_subject_at_another_issuer_is_another_person(project, settings):
    first = sign_on("s-1", groups=["leads"]).user
    settings.OIDC_ISSUER = settings.OIDC_ISSUER.replace("127.0.0.1", "localhost")
    second = sign_on("s-1", groups=["staff"]).user
    assert (roles(first), roles(second)) == ({"support": "admin"}, {"support": "viewer"})


def test_groups_take_away_only_what_groups_gave(project):
    user = sign_on("s-1", groups=["ops", "leads"]).user
    assert user.is_superuser
    Membership.objects.create(project=Project.objects.create(name="own"), user=user, role="admin")

    user = sign_on("s-1", groups=["staff"]).user
    assert (user.is_superuser, roles(user)) == (False, {"support": "viewer", "own": "admin"})

    User.objects.update(is_superuser=True)
    user = sign_on("s-1").user
    assert (user.is_superuser, roles(user)) == (True, {"own": "admin"})


def test_an_admin_cannot_change_a_role_that_the_next_sign_in_would_restore(project):
    admin = member(project, "admin")
    membership = sign_on("s-1", groups=["graders"]).user.memberships.get()
    assert "From their groups" in admin.get("/p/support/settings/members").text
    assert (
        admin.post(f"/p/support/settings/members/{membership.pk}", {"remove": ""}).status_code
        == 403
    )


def test_someone_with_no_role_gets_an_account_only_by_invitation(project, settings):
    link = invite(project, "reviewer", by=member(project, "admin").user)
    refused = sign_on("s-1", page="/join/guessed")
    assert "none of your groups has a role" in refused.page.text
    assert User.objects.count() == 1

    settings.PASSWORD_SIGN_IN = False
    assert "single sign-on" in Client().get(link).text
    invited = sign_on("s-1", page=link)
    invited.post(link)
    assert roles(invited.user) == {"support": "reviewer"}
    assert roles(sign_on("s-1").user) == {"support": "reviewer"}


def test_a_disabled_account_stays_out(project):
    sign_on("s-1", groups=["staff"])
    User.objects.update(is_active=False)
    client = sign_on("s-1", groups=["staff"])
    assert not client.user.is_authenticated
    assert "disabled" in client.page.text


def test_an_existing_account_is_connected_only_by_its_owners_click(project):
    client = member(project, "reviewer", "ana")
    ana = client.user
    assert "Connect your account" in sign_on("s-1", client, name="Ana P").page.text
    assert not ana.identities.exists()

    client.post("/sign-on/connect", {"connect": ""})
    assert sign_on("s-1").user == ana


def test_a_way_back_works_once_and_only_in_the_browser_that_began_it(project):
    client, other = Client(), Client()
    address = way_back(client, "s-1", groups=["staff"])
    assert "another browser" in other.get(address, follow=True).text
    assert not get_user(other).is_authenticated

    client.get(address)
    client.post("/sign-out")
    assert "already used" in client.get(address, follow=True).text


def test_the_next_page_is_never_another_site(project):
    client = Client()
    assert client.get(way_back(client, "s-1", "//example.com/", groups=["staff"])).url == "/"


def test_a_refusal_and_an_outage_are_explained(settings):
    assert "did not let you in" in sign_on("s-1", action="deny").page.text
    settings.OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    assert "did not answer" in Client().get("/sign-on", follow=True).text


def test_with_passwords_off_none_signs_in_and_none_can_be_made(project, settings):
    admin = member(project, "admin", "ana")
    link = invite(project, "viewer", by=admin.user)
    settings.PASSWORD_SIGN_IN = False
    client = Client()

    assert 'type="password"' not in client.get("/sign-in").text
    client.post("/sign-in", {"username": "ana", "password": PASSWORD})
    client.post(link, {"username": "bo", "password1": PASSWORD, "password2": PASSWORD})
    assert (get_user(client).is_authenticated, User.objects.count()) == (False, 1)


def test_an_account_that_the_provider_made_cannot_give_itself_a_password(project):
    client = sign_on("s-1", groups=["staff"])
    answer = client.post("/password", {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert answer.status_code == 403


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"OIDC_ROLES": "staff=viewer"}, "Give JSON such as"),
        ({"OIDC_ROLES": '{"staff": "shop:boss"}'}, "names the role 'shop:boss'"),
        ({"OIDC_ISSUER": "id.example.com"}, "must be an address"),
        ({"OIDC_ISSUER": "https://id.example.com"}, "MISSTEP_OIDC_CLIENT_ID"),
        ({"PASSWORD_SIGN_IN": "0"}, "people need single sign-on"),
    ],
)
def test_a_wrong_setting_is_named_at_the_start(monkeypatch, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(f"MISSTEP_{name}", value)
    with pytest.raises(ImproperlyConfigured, match=message):
        runpy.run_path(find_spec("misstep.settings.sign_on").origin)
