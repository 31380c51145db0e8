"""`misstep users`: creates accounts, and prints links for someone who is locked out."""

import sys
from typing import Annotated
from urllib.parse import urljoin

import typer

from misstep.cli import DataDir, app, console, fail, open_store
from misstep.server.ports import HTTP_PORT

users = typer.Typer(help="Create accounts and print sign-in links.", no_args_is_help=True)
app.add_typer(users, name="users")

Name = Annotated[str, typer.Argument(help="The username.")]
ServerPort = Annotated[
    int | None,
    typer.Option(
        "--port",
        show_default=f"that of `misstep serve`, else {HTTP_PORT}",
        help="The server's port, unless MISSTEP_PUBLIC_URL is set.",
    ),
]


@users.command()
def create(
    name: Name,
    data_dir: DataDir = None,
    admin: Annotated[
        bool, typer.Option("--admin", help="Make them an admin of the whole site.")
    ] = False,
) -> None:
    """Create an account. The password is asked for, or read from standard input."""
    password = _read_password()
    with open_store(data_dir):
        from projects_app.accounts.forms import AccountForm

        form = AccountForm({"username": name, "password1": password, "password2": password})
        if not form.is_valid():
            fail(" ".join(str(error) for errors in form.errors.values() for error in errors))
        form.instance.is_superuser = admin
        form.save()
    console.print(f"Created {name}." if admin else f"Created {name}, who is in no project yet.")


@users.command()
def link(data_dir: DataDir = None, port: ServerPort = None) -> None:
    """Print a link that signs in the owner, an admin of the whole site. It works for a day."""
    with open_store(data_dir):
        from projects_app.accounts.links import owner_sign_in_path

        print(_address(owner_sign_in_path(), port))


@users.command()
def reset(name: Name, data_dir: DataDir = None, port: ServerPort = None) -> None:
    """Print a link that sets a new password for an account. It works once, for a day."""
    with open_store(data_dir):
        from projects_app.accounts.links import password_reset_path
        from projects_app.accounts.signing_in import account_named

        user = account_named(name) or fail(f"There is no account {name!r}.")
        print(_address(password_reset_path(user), port))


def _read_password() -> str:
    if sys.stdin.isatty():
        return typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    return sys.stdin.readline().rstrip("\r\n") or fail("No password came on standard input.", 2)


def _address(path: str, port: int | None) -> str:
    from django.conf import settings

    is_local = port and not settings.PUBLIC_URL
    return urljoin(f"http://127.0.0.1:{port}" if is_local else str(settings.LINK_BASE), path)
