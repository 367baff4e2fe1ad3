"""`mvaflow apply`."""

from pathlib import Path
from typing import Annotated

import typer

from mvaflow.errors import InputError

Folder = Annotated[Path, typer.Argument(help="A study's folder, such as results/higgs, or a model's.")]
Trust = Annotated[
    bool, typer.Option("--trust", help="Load models of 'method: estimator', which can run code.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output file if it exists.")]


def _definitions(texts: list[str]) -> dict[str, str]:
    from pydantic_core import PydanticCustomError

    from mvaflow.config.definitions import check_definitions

    given = {}
    for name, equals, formula in (text.partition("=") for text in texts):
        if not equals or name.strip() in given:
            raise InputError(f"--define {name}: write NAME=FORMULA, once for each name.")
        given[name.strip()] = formula.strip()
    try:
        return check_definitions(given)
    except PydanticCustomError as error:
        raise InputError(f"--define {(error.context or {})['key']}: {error}.") from None


def apply(
    folder: Folder,
    files: Annotated[
        list[str],
        typer.Argument(help="Event files, Parquet folders or URLs. Their rows go to one output, in order."),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .parquet, .csv or .root file. [default: <file>_scores.*]"),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option("--model", "-m", metavar="NAME", help="A model's name; repeatable. [default: all]"),
    ] = None,
    tree: Annotated[str | None, typer.Option(help="The tree or table to read, if there are several.")] = None,
    friend: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILES", help="A file with more columns, or a quoted glob of such files; repeatable."
        ),
    ] = None,
    friend_tree: Annotated[
        list[str] | None, typer.Option(metavar="TREE", help="A friend tree in the same file; repeatable.")
    ] = None,
    columns: Annotated[
        str | None, typer.Option(help="Names for the columns of a file without a header: a,b,c.")
    ] = None,
    skip_lines: Annotated[
        int, typer.Option(min=0, metavar="N", help="Lines to ignore at the top of a text file or a sheet.")
    ] = 0,
    define: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FORMULA", help="Give a formula a name; repeatable."),
    ] = None,
    parameter: Annotated[
        list[float] | None,
        typer.Option(metavar="VALUE", help="The value of the models' parameter, such as a mass; repeatable."),
    ] = None,
    selection: Annotated[
        list[str] | None,
        typer.Option(metavar="FORMULA", help="Score only events that pass. Others get NaN; repeatable."),
    ] = None,
    best: Annotated[
        str | None,
        typer.Option(
            metavar="FORMULA",
            help="Score only each collision's candidate with the highest value of this formula or model.",
        ),
    ] = None,
    event_id: Annotated[
        str | None,
        typer.Option(metavar="NAMES", help="The columns that identify a collision for --best: run,event."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="Columns to copy (run,event), or a formula; repeatable."),
    ] = None,
    cores: Annotated[
        int | None,
        typer.Option("--cores", "-c", min=1, metavar="N", help="How many cores to use. [default: all]"),
    ] = None,
    allow_training_events: Annotated[
        bool, typer.Option("--allow-training-events", help="Score a single split's training events too.")
    ] = False,
    trust: Trust = False,
    overwrite: Overwrite = False,
) -> None:
    """Score events with a study's trained models.

    The output has one row for each input row. In a ROOT file it is the TTree 'scores', for use as a friend.
    """
    from threadpoolctl import threadpool_limits

    from mvaflow.cli.destination import destination
    from mvaflow.cli.files import named_files, named_friends
    from mvaflow.config.candidates import Best
    from mvaflow.config.friends import with_friends
    from mvaflow.events.readers import FileOptions
    from mvaflow.models.loading import at_values, load_all
    from mvaflow.models.scoring.cautions import unseen_values
    from mvaflow.models.scoring.files import Scorer
    from mvaflow.models.scoring.names import output_names
    from mvaflow.models.scoring.writers import WRITERS
    from mvaflow.parallel import available_cores
    from mvaflow.remote.files import file_in

    files = named_files(list(map(str, files)))
    if output is None:
        if len(files) > 1:
            raise InputError("Several files go to one output. Name it with --output.")
        (name,) = output_names(files, None).values()
        output = Path(name).with_stem(Path(name).stem + "_scores")
    if (write := WRITERS.get(output.suffix.lower()[1:])) is None:
        raise InputError(f"{output} must end in .parquet, .csv or .root, which sets its format.")
    friends = named_friends(files, friend or [], friend_tree or [])
    # A formula has commas only inside brackets or quotes.
    kept = [
        name.strip()
        for text in keep or ()
        for name in ([text] if set(text) & set("([`'\"") else text.split(","))
    ]
    predictors = at_values(load_all(folder, model, trust), parameter or ())
    scorer = Scorer(
        predictors,
        selection or (),
        kept,
        cores or available_cores(),
        allow_training_events,
        _definitions(define or []),
        Best.model_construct(highest=best) if best else None,
        [name.strip() for name in event_id.split(",")] if event_id else (),
    )
    names = None if columns is None else [name.strip() for name in columns.split(",")]
    reading, inputs = FileOptions(tree, names, skip_lines), with_friends(files, friends)
    # As in a job, BLAS has one thread, so that the number of cores cannot change a digit.
    with (
        destination(output, [file_in(Path(), name) for name in inputs], overwrite, tree) as temporary,
        threadpool_limits(1),
    ):
        write(temporary, (chunk for file in files for chunk in scorer.chunks(file, reading, friends)))
    selected = f", of which {scorer.n_scored:,} pass the selection" if selection or best else ""
    print(f"{output}: {', '.join(scorer.columns)} for {scorer.n_events:,} events{selected}")
    for feature, count in scorer.n_unseen.items():
        print(unseen_values(feature, count))
