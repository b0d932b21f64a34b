"""`tts-graph report`: what a run found."""

import json
from pathlib import Path
from typing import Annotated

import typer

from tts_graph.cli.terminal import note, stdout

PAGE_NAME = "report.html"


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of an eval.")],
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"Where the page goes. Default: DIR/{PAGE_NAME}."),
    ] = None,
    no_html: Annotated[bool, typer.Option("--no-html", help="Write no page.")] = False,
    export: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Write every prediction to a .csv or .jsonl file."),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="STRATEGY",
            help="Compare with this one, as the table names it. Default: the direct answer, or "
            "else the cheapest.",
        ),
    ] = None,
    margin: Annotated[
        float,
        typer.Option(
            metavar="POINTS",
            min=0.1,
            max=100,
            help="The most accuracy that a recommended strategy may be giving up.",
        ),
    ] = 5,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Report only this model.")
    ] = None,
    data: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Report only this data set.")
    ] = None,
    question: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Put this question in the page, whatever the limits."),
    ] = None,
    max_questions: Annotated[
        int, typer.Option(metavar="N", min=0, help="The most questions in the page.")
    ] = 1000,
    max_megabytes: Annotated[
        int, typer.Option(metavar="N", min=0, help="The most room that they may take.")
    ] = 25,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Compare a run's strategies and recommend one, in a table and an HTML page."""
    from tts_graph.evals.report import findings
    from tts_graph.evals.report.export import export_predictions
    from tts_graph.evals.report.terminal import print_findings
    from tts_graph.evals.store import open_store

    folder = folder.expanduser()
    with open_store(folder) as store:
        found = findings.analyse(
            store, baseline=baseline, margin=margin / 100, models=model or (), data=data or ()
        )
        if as_json:
            typer.echo(json.dumps(findings.as_json(found), indent=2))
        else:
            print_findings(found, stdout)
        for path in export or ():
            export_predictions(found, path)
            note(f"Wrote {path}")
        if not no_html:
            from tts_graph.evals.report.browser import Selection
            from tts_graph.evals.report.page import write_page

            page = html or folder / PAGE_NAME
            selection = Selection(question or (), max_questions, max_megabytes)
            write_page(found, page, folder.resolve().name, selection)
            note(f"Wrote {page} ({page.stat().st_size / 1e6:.1f} MB)")
