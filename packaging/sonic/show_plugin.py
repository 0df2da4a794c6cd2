"""Adds `show ucentral` to SONiC's command line."""
import subprocess
import sys
from typing import Tuple

import click

# Any other word names a view of `ucentral-agent show`, so nothing here can change the switch.
COMMANDS = {
    "status": ["status"],
    "doctor": ["doctor"],
    "diagnose": ["diagnose"],
    "history": ["history"],
    "settings": ["config", "get"],
}


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[VIEW] [--json]")
def ucentral(words: Tuple[str, ...]) -> None:
    """Show the uCentral agent.

    VIEW is status (the default), doctor, diagnose, history, settings, or a view of `ucentral-agent show`, such as roce.
    """
    if not words or words[0].startswith("-"):
        words = ("status", *words)
    command = COMMANDS.get(words[0], ["show", words[0]])
    sys.exit(subprocess.call(["/usr/bin/ucentral-agent", *command, *words[1:]]))


def register(cli: click.Group) -> None:
    cli.add_command(ucentral)
