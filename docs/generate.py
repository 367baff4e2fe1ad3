"""Writes config.md and config.schema.json from the option models: python -m docs.generate."""

import ast
import inspect
import json
from functools import cache
from itertools import pairwise
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema

from mvaflow.config.document import MAX_BYTES, MAX_DEPTH, MAX_VALUES
from mvaflow.studies.registry import config_model

INTRODUCTION = f"""\
# Config reference

<!-- Generated from the option models by `python -m docs.generate`. -->

A config is one YAML file. Each section maps study names to studies, and paths are relative to the file.
An unknown key, a duplicate key, a wrong type or a missing file is reported before any job starts.

Values are read as YAML 1.2, so `1e-3` is a number and `no` is text. Anchors and `<<` work. Some
[formulas](formulas.md) need quotes. A config may have {MAX_BYTES // 10**6} MB, {MAX_DEPTH} levels and
{MAX_VALUES:,} values.

For completion and checks in an editor, start the file with
`# yaml-language-server: $schema=PATH/config.schema.json`, naming [this schema](config.schema.json).
"""
WORDS = {"string": "text", "integer": "whole number", "number": "number", "boolean": "true, false"}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


class WithDocstrings(GenerateJsonSchema):
    """pydantic can read the fields' docstrings itself, but would do so at the start of every run and job."""

    def model_schema(self, schema):
        found, model = super().model_schema(schema), schema["cls"]
        for name, field in model.model_fields.items():
            home = next(base for base in model.__mro__ if name in inspect.get_annotations(base))
            if not field.description and (text := docstrings(home).get(name)):
                found["properties"][field.alias or name]["description"] = text
        return found


@cache
def docstrings(model):
    return {
        field.target.id: inspect.cleandoc(below.value.value)
        for field, below in pairwise(ast.parse(inspect.getsource(model)).body[0].body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def heading(model):
    method = model.get("properties", {}).get("method", {}).get("const")
    return f"{model['title']} (`method: {method}`)" if method else model["title"]


class Reference:
    def __init__(self, schema):
        self.definitions = schema["$defs"]
        self.described = {}
        """Where an option that several models share was first described."""
        self.seen = set()
        self.top = schema

    def link(self, name):
        title = heading(self.definitions[name])
        anchor = "".join(c for c in title.lower() if c.isalnum() or c in " _").replace(" ", "-")
        return f"[{self.definitions[name]['title']}](#{anchor})"

    def kind(self, schema, found):
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            if "properties" not in self.definitions[name]:
                return self.kind(self.definitions[name], found)
            found.append(name)
            return self.link(name)
        if options := schema.get("anyOf") or schema.get("oneOf"):
            kinds = (self.kind(option, found) for option in options if option.get("type") != "null")
            return " or ".join(dict.fromkeys(kinds))
        if "enum" in schema or "const" in schema:
            return ", ".join(f"`{value}`" for value in schema.get("enum") or [schema["const"]])
        if schema.get("type") == "array":
            return f"[{self.kind(schema.get('items', {}), found)}, …]"
        if schema.get("type") == "object":
            values = schema.get("additionalProperties")
            return f"{{name: {self.kind(values if isinstance(values, dict) else {}, found)}}}"
        bounds = " and ".join(f"{sign} {schema[key]:,.10g}" for key, sign in BOUNDS.items() if key in schema)
        return f"{WORDS.get(schema.get('type'), 'any')} {bounds}".strip()

    def section(self, model, level):
        found, rows, shared = [], [], {}
        for key, option in model["properties"].items():
            if key == "method":
                continue
            default = "required" if key in model.get("required", []) else ""
            if option.get("default") not in (None, [], {}):
                default = f"`{json.dumps(option['default'], ensure_ascii=False).replace(chr(34), '')}`"
            description = " ".join(option["description"].split()).replace("|", "\\|")
            row = f"| `{key}` | {self.kind(option, found)} | {default} | {description} |"
            if (home := self.described.setdefault(row, model)) is model:
                rows.append(row)
            else:
                name = next(name for name, other in self.definitions.items() if other is home)
                shared.setdefault(self.link(name), []).append(f"`{key}`")
        yield f"\n{'#' * level} {heading(model)}\n\n{model.get('description', '')}\n"
        if rows:
            yield "\n".join(["| Key | Type | Default | Meaning |", "| --- | --- | --- | --- |", *rows, ""])
        for link, keys in shared.items():
            yield f"As in {link}: {', '.join(keys)}."
        for name in found:
            if name not in self.seen:
                self.seen.add(name)
                yield from self.section(self.definitions[name], 2 if model is self.top else 3)


def generated():
    """The content of each generated file."""
    schema = config_model().model_json_schema(schema_generator=WithDocstrings)
    page = "\n".join([INTRODUCTION, *Reference(schema).section(schema, 2)])
    while "\n\n\n" in page:
        page = page.replace("\n\n\n", "\n\n")
    return {
        "config.md": page.rstrip() + "\n",
        "config.schema.json": json.dumps(schema, indent=1, ensure_ascii=False) + "\n",
    }


if __name__ == "__main__":
    for name, text in generated().items():
        (Path(__file__).parent / name).write_text(text, encoding="utf-8")
