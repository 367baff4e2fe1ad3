"""Turns what is wrong with a config into one message."""

from pathlib import Path
from typing import Any

from pydantic_core import ErrorDetails

from mvaflow.config.document import Document, KeyPath
from mvaflow.errors import suggest
from mvaflow.remote.urls import without_credentials

_EXPECTED = {
    "int_type": "a whole number",
    "float_type": "a number",
    "finite_number": "a finite number",
    "string_type": "text",
    "bool_type": "true or false",
    "list_type": "a list",
    "dict_type": "keys and values",
    "model_type": "keys and values",
    "model_attributes_type": "keys and values",
}


def validation_message(errors: list[ErrorDetails], document: Document, path: Path) -> str:
    located = [(_key_path(error, document.data), error) for error in errors]
    # A union fails once for each alternative: the one that got furthest is the one that was meant.
    first = located[0][0]
    keys = max((other for other, _ in located if other[: len(first)] == first), key=len)
    reason = cause([error for other, error in located if other == keys]).strip()
    where = document.where(keys, path)
    dotted = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")
    return ": ".join(filter(None, [where, dotted, reason if reason[-1] in ".?" else reason + "."]))


def _key_path(error: ErrorDetails, data: Any) -> KeyPath:
    """The error's location as the user typed it: without union tags, or lists that validation added."""
    keys: list[str | int] = []
    for key in error["loc"]:
        in_list = isinstance(data, list) and isinstance(key, int) and key < len(data)
        is_tag = isinstance(data, dict) and key in (data.get("method"), data.get("generate"))
        if in_list or (isinstance(data, dict) and key in data and not (is_tag and key != error["loc"][-1])):
            keys.append(key)
            data = data[key]
    if error["type"] in ("unknown_key", "bad_entry"):
        keys.append(error["ctx"]["key"])
    return tuple(keys)


def cause(errors: list[ErrorDetails]) -> str:
    """What is wrong with one value, from the errors of each type that it might have had."""
    for error in errors:
        context = error.get("ctx", {})
        tag_key = context.get("discriminator", "").strip("'")
        match error["type"]:
            case "value_error":
                return str(context["error"])
            case "missing":
                return f"the key {error['loc'][-1]!r} is required"
            case "union_tag_not_found":
                return f"the key {tag_key!r} is required"
            case "union_tag_invalid":
                known = [tag.strip("'") for tag in context["expected_tags"].split(", ")]
                return f"unknown {tag_key} {context['tag']!r}. {suggest(context['tag'], known, most=30)}"
            case "unknown_key" | "bad_entry":
                return error["msg"]
    # An alternative of the right type that broke a limit says more than those of the wrong type.
    telling = [error for error in errors if error["type"] not in (*_EXPECTED, "literal_error")] or errors
    expected = dict.fromkeys(_expectation(error) for error in telling)
    given = errors[0]["input"]
    shown = "nothing" if given is None else without_credentials(repr(given))
    return f"expected {' or '.join(expected)}, got {shown if len(shown) < 60 else shown[:57] + '...'}"


def _expectation(error: ErrorDetails) -> str:
    context = error.get("ctx", {})
    if error["type"] in ("too_short", "too_long"):
        bound = "least" if error["type"] == "too_short" else "most"
        return f"a length of at {bound} {context.get('min_length', context.get('max_length'))}"
    text = error["msg"].removeprefix("Input should be ")
    return _EXPECTED.get(error["type"], f"a value {text}" if text.startswith(("greater", "less")) else text)
