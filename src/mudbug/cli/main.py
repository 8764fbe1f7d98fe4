"""The `mudbug` command. It imports next to nothing until it knows which subcommand is meant."""

import importlib
import io
import os
import sys

import click

from mudbug import __version__
from mudbug.core.errors import MudbugError
from mudbug.core.language import say

# name: (where it is, its line in --help)
COMMANDS = {
    "approvals": ("safety:approvals", "List and answer the actions that wait for a yes."),
    "arena": ("arena:arena", "Play the lobster game of nested prediction."),
    "ask": ("ask:ask", "Print one answer."),
    "backup": ("backup:backup", "Write one archive of everything."),
    "restore": ("backup:restore", "Unpack a backup into an empty home."),
    "service": ("service:service", "Keep the gateway running."),
    "completion": ("service:completion", "Print the script for shell completion."),
    "channels": ("channels:channels", "Connect chat apps, and see how they are doing."),
    "chat": ("chat:chat", "Chat in the terminal."),
    "cluster": ("cluster:cluster", "Run on several machines."),
    "config": ("config:config", "Read, change and check the settings."),
    "console": ("console:console", "Print a link that signs in to the web console."),
    "desktop": ("desktop:desktop", "Open the desktop client."),
    "doctor": ("doctor:doctor", "Check the installation, and say how to fix it."),
    "import": ("importing:import_", "Move in from OpenClaw."),
    "logs": ("safety:logs", "Show who did what, and who allowed it."),
    "people": ("safety:people", "List, admit and block people."),
    "cron": ("cron:cron", "Schedule jobs and reminders."),
    "mcp": ("mcp:mcp", "Add and test MCP servers, or be one."),
    "models": ("models:models", "List providers, and test a model."),
    "usage": ("models:usage", "Show tokens and cost."),
    "memory": ("memory:memory", "Search, review and forget what is remembered."),
    "plugins": ("plugins:plugins", "List plugins, and pick up new versions."),
    "serve": ("serve:serve", "Run the gateway in the foreground."),
    "sessions": ("sessions:sessions", "List, show, export and delete conversations."),
    "setup": ("setup:setup", "Choose the model."),
    "skills": ("skills:skills", "List, write and install skills."),
    "status": ("status:status", "Show what the gateway is doing."),
    "undo": ("undo:undo", "Take back the last change to the workspace."),
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, name = COMMANDS[cmd_name][0].partition(":")
        command: click.Command = getattr(importlib.import_module(f"mudbug.cli.{module}"), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, COMMANDS[name][1]) for name in self.list_commands(ctx)])


@click.group(cls=LazyGroup, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="mudbug %(version)s")
@click.pass_context
def mudbug(context: click.Context) -> None:
    """Mudbug (小龙虾), a personal AI assistant.

    With no command, it sets itself up if it has to, and runs the gateway.
    """
    if context.invoked_subcommand is None:
        from mudbug.cli.serve import start

        start()


def main() -> None:
    sys.stdout = sys.stdout or io.StringIO()  # there is none after `>&-`
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # GBK, for one, has no emoji
    try:
        mudbug(prog_name="mudbug")
    except MudbugError as error:
        sys.exit(say(f"Error: {error}", f"错误：{error}"))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        sys.exit(f"Error: {error.filename or 'the system refused'}: {cause}. Check the path, its rights and the disk.")
