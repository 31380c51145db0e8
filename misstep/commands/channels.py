"""`misstep channels`: where a project's alerts and news of issues are sent."""

import sys
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from misstep.cli import DataDir, Json, Project, app, console, fail, get_project, open_store
from misstep.command_line.terminal import show, table

if TYPE_CHECKING:
    from issues_app.models import Channel

channels = typer.Typer(help="Choose where a project's alerts are sent.", no_args_is_help=True)
app.add_typer(channels, name="channels")

Name = Annotated[str, typer.Argument(help="The channel's name.")]


@channels.command()
def add(
    name: Name,
    url: Annotated[str, typer.Argument(help="An Apprise URL, or - to read it from stdin.")],
    data_dir: DataDir = None,
    project: Project = "default",
) -> None:
    """Send the project's alerts to this URL from now on. It is never shown again."""
    with open_store(data_dir):
        from django.core.exceptions import ValidationError

        from issues_app.notifying.channels import add_channel

        url = sys.stdin.readline() if url == "-" else url
        try:
            channel = add_channel(get_project(project, create=True), name, url)
        except ValidationError as error:
            fail(error.messages[0], status=2)
    console.print(f"Added {channel.name!r} ({channel.service}). `misstep channels test` tries it.")


@channels.command("list")
def list_channels(
    data_dir: DataDir = None, project: Project = "default", as_json: Json = False
) -> None:
    """List the channels, and whether their messages arrive."""
    with open_store(data_dir):
        from issues_app.notifying.channels import channels_of

        found = channels_of(get_project(project))
    if as_json:
        print(msgspec.json.encode(found).decode())
        return
    rows = (
        [
            each.name,
            each.service,
            f"{each.last_sent_at:%Y-%m-%d %H:%M %Z}" if each.last_sent_at else "never",
            str(each.waiting),
            each.error or "",
        ]
        for each in found
    )
    show([table(["Name", "Service", "Last sent", "Waiting", "Problem"], rows)])


@channels.command("test")
def send_test(name: Name, data_dir: DataDir = None, project: Project = "default") -> None:
    """Send a test message now. The exit status is 1 if it does not arrive."""
    with open_store(data_dir):
        from issues_app.notifying.messages import trial_message
        from issues_app.notifying.sending import send

        channel = _channel(project, name)
        if error := send(channel.url, trial_message(channel.project)):
            fail(error)
    console.print(f"Sent a test message to {name!r}.")


@channels.command()
def remove(name: Name, data_dir: DataDir = None, project: Project = "default") -> None:
    """Remove a channel, and the messages that wait for it."""
    with open_store(data_dir):
        _channel(project, name).delete()
    console.print(f"Removed {name!r}.")


def _channel(project: str, name: str) -> "Channel":
    by_name = {channel.name: channel for channel in get_project(project).channels.all()}
    if name not in by_name:
        # What was typed is not repeated, since it may be the URL.
        fail(f"There is no channel of that name. There are: {', '.join(by_name) or 'none'}.")
    return by_name[name]
