"""YAML as people type it, with the line of every key.

PyYAML parses; the values are built here, because its own rules read `1e-3` as text, `1:30` as 90 and `off`
as False, and let a repeated key win silently. Plain values follow YAML 1.2 instead.
"""

import re
from typing import Any

import yaml

from lpbench.errors import UserError

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 100_000

Place = tuple[str | int, ...]

_PLAIN_TAGS = {f"tag:yaml.org,2002:{tag}" for tag in ("str", "seq", "map", "int", "float", "bool", "null")}
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}


def _plain_value(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if re.fullmatch(r"[-+]?[0-9]{1,100}", text):
        return int(text)
    if re.fullmatch(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?", text):
        return float(text)
    return text


class YamlText:
    """The `data` of one document, and the `lines` on which its places stand."""

    def __init__(self, content: bytes | str, source: str, text_type: type[str] = str) -> None:
        self.source, self._text_type = source, text_type
        self.lines: dict[Place, int] = {}
        self._values = 0
        if len(content) > MAX_BYTES:
            raise UserError(f"{source}: larger than the limit of {MAX_BYTES:,} bytes for a suite.")
        try:
            self._check_nesting(content)
            root = yaml.compose(content, yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            problem = ", ".join(filter(None, [error.context, error.problem]))
            if "'\\t'" in problem:
                problem = "a tab. YAML takes only spaces here"
            elif "\\xa0" in ascii(content):
                problem += ". If a no-break space stands near here, make it an ordinary one"
            raise self._refusal(error.problem_mark, problem) from None
        except yaml.reader.ReaderError as error:
            raise UserError(f"{source}: not UTF-8 text near byte {error.position}. Save it as UTF-8.") from None
        self.data: Any = None if root is None else self._build(root, (), 0)

    def _refusal(self, mark: Any, problem: str) -> UserError:
        return UserError(f"{self.source}, line {mark.line + 1}: {problem}.")

    def _check_nesting(self, content: bytes | str) -> None:
        """Stop early, because composing recurses and reads to the end."""
        depth = 0
        for count, event in enumerate(yaml.parse(content, yaml.BaseLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            self._check_limits(event.start_mark, depth, count)

    def _check_limits(self, mark: Any, depth: int, values: int) -> None:
        if depth > MAX_DEPTH:
            raise self._refusal(mark, f"nested deeper than the limit of {MAX_DEPTH} levels")
        if values > MAX_VALUES:
            raise self._refusal(mark, f"expands to more than the limit of {MAX_VALUES:,} values")

    def _build(self, node: yaml.Node, place: Place, depth: int) -> Any:
        self._values += 1
        self._check_limits(node.start_mark, depth, self._values)
        self.lines.setdefault(place, node.start_mark.line + 1)
        if node.tag not in _PLAIN_TAGS:
            raise self._refusal(node.start_mark, f"the tag {node.tag} isn't allowed; a suite holds only data")
        if isinstance(node, yaml.SequenceNode):
            return [self._build(item, (*place, index), depth + 1) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._build_mapping(node, place, depth)
        value = node.value if getattr(node, "style", None) else _plain_value(node.value)
        return self._text_type(value) if isinstance(value, str) else value

    def _build_mapping(self, node: yaml.MappingNode, place: Place, depth: int) -> dict[str, Any]:
        built: dict[str, Any] = {}
        seen: dict[str, int] = {}
        for key_node, value_node in node.value:
            key, mark = key_node.value, key_node.start_mark
            if not isinstance(key, str):
                raise self._refusal(mark, "a key must be plain text")
            if key in seen:
                raise self._refusal(mark, f"the key '{key}' is repeated from line {seen[key]}; keep one")
            seen[key] = mark.line + 1
            if key != "<<":
                self.lines[*place, key] = seen[key]
                built[key] = self._build(value_node, (*place, key), depth + 1)
                continue
            merged = self._build(value_node, place, depth + 1)
            for inherited in merged if isinstance(merged, list) else [merged]:
                if not isinstance(inherited, dict):
                    raise self._refusal(mark, "`<<` merges only mappings")
                built |= {name: value for name, value in inherited.items() if name not in built}
        return built
