"""Writes resolved options as a config that `document.py` reads back unchanged."""

import re
from collections.abc import Mapping
from typing import Any

import yaml


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


# Text that YAML 1.2 would read as a number or a word, and PyYAML would not know to quote.
_Dumper.add_implicit_resolver(
    "!quoted", re.compile(r"(?i)([-+]?[\d._]+(e[-+]?\d+)?|true|false|null|\.nan)$"), None
)


def config_text(settings: Mapping[str, Any], kind: str, study: str, options: Mapping[str, Any]) -> str:
    """A config of one study."""
    config = {"seed": settings["seed"], "style": settings["style"], kind: {study: options}}
    return yaml.dump(
        config, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100
    )
