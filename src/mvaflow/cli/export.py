"""`mvaflow export`."""

from pathlib import Path
from typing import Annotated

import typer

from mvaflow.cli.apply import Folder, Overwrite
from mvaflow.errors import InputError

_HEADERS = (".h", ".hh", ".hpp", ".hxx")


def export(
    folder: Folder,
    outputs: Annotated[
        list[Path],
        typer.Option("--output", "-o", help="A .onnx file, or a .h or .hpp file for C++; repeatable."),
    ],
    model: Annotated[
        str | None, typer.Option("--model", "-m", help="The model's name, if the study has several.")
    ] = None,
    parameter: Annotated[
        float | None,
        typer.Option(metavar="VALUE", help="Fix the model's parameter. Otherwise it is the last feature."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a stored model as ONNX or as a C++ header.

    This works for Fisher and linear models, trees, boosted trees, MLPs and auto, with their transforms.
    """
    from mvaflow.cli.destination import destination
    from mvaflow.models.loading import load

    for output in outputs:
        if output.suffix.lower() not in (".onnx", *_HEADERS):
            raise InputError(f"{output} must end in .onnx, or in .h or .hpp for C++, which sets its format.")
    predictor = load(folder, model)
    if parameter is not None:
        predictor = predictor.at(parameter)
    for output in outputs:
        if output.suffix.lower() in _HEADERS:
            from mvaflow.models.export.cpp_header import to_cpp

            content = to_cpp(predictor, output.stem).encode()
        else:
            try:
                from mvaflow.models.export.onnx_graph import to_onnx
            except ModuleNotFoundError:
                raise InputError("Writing ONNX needs an extra: pip install 'mvaflow[onnx]'") from None
            content = to_onnx(predictor)
        with destination(output, overwrite=overwrite) as temporary:
            temporary.write_bytes(content)
        entry = ", and the event's entry in its file" if predictor.needs_entry else ""
        print(f"{output}: {', '.join(predictor.models)} from {', '.join(predictor.features)}{entry}")
