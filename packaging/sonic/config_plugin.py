"""Adds `config ucentral-client` to SONiC's command line."""
import subprocess
import sys

import click


def change(name: str, value: str) -> None:
    sys.exit(subprocess.call(["/usr/bin/ucentral-agent", "config", "set", "--", name, value]))


@click.group(name="ucentral-client")
def client() -> None:
    """Configure the uCentral agent"""


@client.command()
@click.argument("address")
def server(address: str) -> None:
    """Set the controller, as HOST or HOST:PORT"""
    change("server", address)


@client.command(name="set")
@click.argument("name")
@click.argument("value")
def set_any(name: str, value: str) -> None:
    """Change any setting; an empty VALUE brings back its default"""
    change(name, value)


def register(cli: click.Group) -> None:
    cli.add_command(client)
