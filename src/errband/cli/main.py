"""The `errband` command. Nothing heavy is imported until a subcommand runs."""

import errno
import os
import signal
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from errband.cli.console import ConsoleReporter, plain
from errband.core.errors import ErrbandError, nearest_hint
from errband.core.options import naming_flags
from errband.core.progress import reporting
from errband.core.version import __version__

_COMMANDS = (
    "demo",
    "fit",
    "predict",
    "show",
    "check",
    "explain",
    "design",
    "suggest",
    "update",
    "monitor",
    "bench",
)
_USER_MISTAKE, _INTERRUPTED, _TERMINATED = 2, 130, 143


class _Commands(click.Group):
    """Each subcommand is `command` in the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _explaining_io_errors():  # the help and the version are printed here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _explaining_io_errors():
            return super().invoke(ctx)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            return import_module(f"errband.cli.{cmd_name}").command
        if ctx.resilient_parsing:
            return None
        raise ErrbandError(f"There is no command {cmd_name!r}.{nearest_hint(cmd_name, _COMMANDS)}")


@contextmanager
def _explaining_io_errors() -> Iterator[None]:
    try:
        try:
            yield
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message())
            raise click.exceptions.Exit from error
        sys.stdout.flush()
    except EOFError as error:  # which click would take for the user's wish to stop
        raise ErrbandError(f"Reading failed: {str(error) or 'the input ended early'}.") from error
    except OSError as error:
        reader_left = _is_closed_pipe(error)
        # What standard output still holds would fail again when Python flushes it at exit.
        with suppress(OSError, ValueError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if reader_left:
            raise click.exceptions.Exit from error  # it has all that it wanted
        place = error.filename or "Reading or writing failed"
        raise ErrbandError(f"{place}: {error.strerror or error}.") from error


def _is_closed_pipe(error: OSError) -> bool:
    """Windows reports one as an invalid argument, as it does a file's invalid name."""
    if sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None:
        with suppress(OSError, ValueError):
            return stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
    return isinstance(error, BrokenPipeError)


@click.group("errband", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="errband")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress. Notices still appear.")
@click.pass_context
def cli(context: click.Context, quiet: bool) -> None:
    """Regression on tables, with error bars that can be trusted.

    \b
    errband fit results.csv --target yield -o model.errband
    errband predict model.errband new.csv
    """
    context.with_resource(naming_flags())
    context.with_resource(reporting(ConsoleReporter(quiet)))


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run a command, and turn a user's mistake into one line and exit status 2."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a column's name may not fit the terminal
            stream.reconfigure(errors="backslashreplace")
    usual_hook, sys.unraisablehook = sys.unraisablehook, _stop_if_interrupted
    usual_handler = signal.signal(signal.SIGTERM, _terminate)
    try:
        # On Windows, click would turn the `?` of `--missing ?` into the names of files.
        status: Any = cli.main(
            arguments, prog_name="errband", standalone_mode=False, windows_expand_args=False
        )
    except click.ClickException as error:
        status = _fail(error.format_message())
    except ErrbandError as error:
        status = _fail(str(error))
    except MemoryError:
        status = _fail("Out of memory. Use fewer rows or columns, or a larger machine.")
    except (click.Abort, KeyboardInterrupt) as error:
        status = _stopped_status(error.__cause__ or error)
        if any(thread.name.startswith("errband") for thread in threading.enumerate()):
            os._exit(status)  # Python would wait for them, and a compiling one cannot be stopped
    finally:
        sys.unraisablehook = usual_hook
        signal.signal(signal.SIGTERM, usual_handler)
    sys.exit(status or 0)


def _terminate(_signal: int, _frame: Any) -> None:
    """Unwind as for Ctrl-C, which removes temporary files and locks."""
    raise KeyboardInterrupt(_TERMINATED)


def _stopped_status(error: BaseException) -> int:
    return _TERMINATED if error.args == (_TERMINATED,) else _INTERRUPTED


def _stop_if_interrupted(unraisable: Any) -> None:
    """Python drops a Ctrl-C that lands in a callback from C, and the compiler makes many."""
    if issubclass(unraisable.exc_type, KeyboardInterrupt):
        os._exit(_stopped_status(unraisable.exc_value))
    sys.__unraisablehook__(unraisable)


def _fail(message: str) -> int:
    click.echo(f"Error: {plain(message)}", err=True)
    return _USER_MISTAKE
