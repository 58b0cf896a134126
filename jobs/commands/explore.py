from typing import Annotated

from typer import Option

from jobs.commands import options


def command(
    database: options.Database,
    port: Annotated[int, Option(min=0, max=65535, help="By default, any that is free.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Explore a database in the browser, until Ctrl-C."""
    import screen
    from screen.support.extras import require_extra

    require_extra("explore", "plotly", "python_multipart", "starlette", "uvicorn")
    from jobs.explorer.server import serve

    serve(screen.open(database), database, port, open_browser=not no_browser)
