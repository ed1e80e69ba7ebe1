"""Check a model's name without the seconds that importing timm takes, by reading its installed source."""

import re
import sys
from collections import defaultdict
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from lpbench import UserError, suggest

Names = dict[str, bool]
"""Each architecture, and each `architecture.tag`, with whether it may have pretrained weights."""

_ENTRY_POINT = re.compile(r"^@register_model\s+def (\w+)", re.MULTILINE)
_CONFIGS = re.compile(r"^(?:default_cfgs|_SOURCE_CFGS)\b.*?^[)}]", re.MULTILINE | re.DOTALL)
_CONFIG = re.compile(r"""^ +['"](\w+(?:\.[^'"\s*]*)?)\*?['"]\s*:\s*(?=\w+\(|\{)""", re.MULTILINE)
_RENAMES = re.compile(r"^register_model_deprecations\(.*?^\}", re.MULTILINE | re.DOTALL)
_HELPERS = re.compile(r"^def _\w*cfg\w*\(.*?\n\n\n", re.MULTILINE | re.DOTALL)
_KEY = re.compile(r"""['"](\w+)['"]\s*:""")
_SOURCE = re.compile(r"""\b(?:url|file|hf_hub_id)['"]?\s*[=:]\s*(?!''|""|None|url\b|str\b)\S""")
_COMPUTED = re.compile(r"^ +(?:default_cfgs\[.*\] =|for .* in _SOURCE_CFGS)", re.MULTILINE)
_COMMENT = re.compile(r"^ *#.*\n", re.MULTILINE)


def check_name(model: str, needs_weights: bool) -> None:
    """Raise `UserError` for an unknown model or tag, or for pretrained weights that don't exist."""
    # A model that the user registered is known only to the imported registry.
    names = registered_names() if "timm" in sys.modules else scanned_names()
    if not names:  # timm is installed without its source: building will tell
        return
    architecture, _, tag = model.partition(".")
    if ":" in model or "/" in model:
        raise UserError(f"'{model}' is not a timm name. Name the architecture, and give a `checkpoint`.")
    if architecture not in names:
        advice = suggest(architecture, (name for name in names if "." not in name))
        raise UserError(f"timm has no model '{architecture}'. {advice}".strip())
    tagged = [name for name in names if name.startswith(f"{architecture}.")]
    if tag and model not in names:
        advice = suggest(model, tagged) or f"It has no tags: write '{architecture}'."
        raise UserError(f"'{architecture}' has no weights tagged '{tag}'. {advice}")
    if needs_weights and not names[model if tag else architecture]:
        others = [name for name in tagged if names[name]]
        advice = f", or choose '{others[0]}'" if others else ""
        raise UserError(
            f"timm has no pretrained weights for '{model}'. Set `pretrained: false`, or give a `checkpoint`{advice}."
        )


def registered_names() -> Names:
    """What timm's registry holds now."""
    import timm

    every = {*timm.list_models(), *timm.list_models(include_tags=True)}
    names = {name: timm.is_model_pretrained(name) for name in every}
    return dict.fromkeys(timm.models.get_deprecated_models(), True) | names


@cache
def scanned_names() -> Names:
    """What timm's source declares. Where it can't tell whether weights exist, it supposes that they do."""
    spec = find_spec("timm")
    if spec is None or spec.origin is None:
        return {}
    names: Names = {}
    for path in sorted(Path(spec.origin).with_name("models").glob("[!_]*.py")):
        names |= _scan(_COMMENT.sub("", path.read_text(encoding="utf-8")))
    return names


def _scan(source: str) -> Names:
    configs: Names = {}
    table = "\n".join(_CONFIGS.findall(source))
    # A file's helper for its configs may name one source of weights for all of them.
    shared = any(_SOURCE.search(helper) for helper in _HELPERS.findall(source))
    _, *parts = _CONFIG.split(table)
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        has_weights = shared or bool(_SOURCE.search(text))
        architecture = name.partition(".")[0]
        configs[name] = has_weights or configs.get(name, False)
        configs[architecture] = has_weights or configs.get(architecture, False)
    names = dict.fromkeys(_ENTRY_POINT.findall(source), True)
    names |= {name: value for name, value in configs.items() if name.partition(".")[0] in names}
    if _COMPUTED.search(source):
        names |= _variants(names, configs)
    renamed = [name for block in _RENAMES.findall(source) for name in _KEY.findall(block)]
    return dict.fromkeys(renamed, True) | names


def _variants(names: Names, configs: Names) -> Names:
    """Some files derive tags in a loop, for models named with one more word, such as `_quickgelu`."""
    tags = defaultdict(list)
    for name in configs:
        architecture, dot, tag = name.partition(".")
        tags[architecture].append(dot + tag)
    found: Names = {}
    for name in (name for name in names if "." not in name and (name not in configs or "quickgelu" in name)):
        words = name.split("_")
        for index in range(len(words)):
            found |= {name + tag: True for tag in tags["_".join(words[:index] + words[index + 1 :])]}
    return found
