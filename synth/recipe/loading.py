"""From a recipe's file or name to a checked `Recipe`."""

import json
import re
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

import synth_recipes

from ..plumbing.errors import DefectsmithError, bullets, suggest
from .schema import FORMAT, Recipe, Settings
from .yaml_text import read_yaml

SHIPPED = Path(synth_recipes.__file__).parent
MAX_EXTENDS = 8
MAX_CATEGORIES = 500

_HEADINGS = {"mask", "variation", "credit"}
_PATH_KEYS = {"source", "textures", "folder", "file"}


def load_recipe(
    name: str | Path,
    *,
    count: int | None = None,
    seed: int | None = None,
    examples: int | str | Path | None = None,
) -> Recipe:
    """Read a recipe by its path or shipped name. The arguments win over the file's."""
    path = _locate(str(name), Path())
    raw = _read_with_bases(path, MAX_EXTENDS)
    given = {"count": count, "examples": _normalise(examples, Path(), "examples")}
    forced = {key: value for key, value in given.items() if value is not None}
    raw |= forced | ({"seed": seed} if seed is not None else {})
    overrides = raw.pop("categories", None) or {}
    if len(overrides) > MAX_CATEGORIES:
        raise DefectsmithError(f"{path} lists over {MAX_CATEGORIES} categories. Split it.")
    shared = {key: value for key, value in raw.items() if key in Settings.model_fields}
    categories = {key: _merge(_merge(shared, own or {}), forced) for key, own in overrides.items()}
    try:
        Recipe.model_validate(raw)  # alone first, so that a shared mistake is reported once
        return Recipe.model_validate(raw | {"categories": categories})
    except ValidationError as error:
        problems = dict.fromkeys(map(_describe, error.errors()))
        raise DefectsmithError(f"{path} needs fixing:{bullets(problems)}") from error


def shipped_names() -> list[str]:
    paths = sorted(SHIPPED.rglob("*.yaml"))
    return [path.relative_to(SHIPPED).with_suffix("").as_posix() for path in paths]


def _locate(name: str, beside: Path) -> Path:
    path = beside / _portable(name)
    if path.is_file():
        return path
    short = name.removeprefix("recipes/").removesuffix(".yaml")
    if short in shipped_names():
        return SHIPPED / f"{short}.yaml"
    hint = suggest(short, shipped_names())
    raise DefectsmithError(f"{path} is neither a recipe file nor a shipped recipe. {hint}")


def _read_with_bases(path: Path, levels_left: int) -> dict[str, Any]:
    raw = read_yaml(path)
    if not isinstance(raw, dict):
        raise DefectsmithError(f"{path} must hold `key: value` lines. `synth init` writes one.")
    version = str(raw.get("format"))
    if version.isdecimal() and int(version[:9]) > FORMAT:
        raise DefectsmithError(f"{path} has the newer format {version}. Upgrade defectsmith.")
    # A heading whose lines are all commented out says nothing.
    raw = {key: value for key, value in raw.items() if value or key not in _HEADINGS}
    raw = _normalise(raw, path.parent)
    listed = raw.get("categories")
    if listed is not None and not isinstance(listed, dict):
        raw["categories"] = dict.fromkeys(
            map(str, listed if isinstance(listed, list) else [listed])
        )
    base = raw.pop("extends", None)
    if base is None:
        return raw
    if not levels_left:
        raise DefectsmithError(f"{path}: `extends` loops, or goes over {MAX_EXTENDS} deep.")
    inherited = _read_with_bases(_locate(str(base), path.parent), levels_left - 1)
    if raw.get("categories") and inherited.get("categories"):
        # The child chooses the categories; the base still supplies their overrides.
        inherited["categories"] = {k: inherited["categories"].get(k) for k in raw["categories"]}
    return _merge(inherited, raw)


def _merge(base: Any, override: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return base if override is None and isinstance(base, dict) else override
    if base.get("method") != override.get("method", base.get("method")):
        base = {key: base[key] for key in base if key != base.get("method")}
    return base | {key: _merge(base.get(key), value) for key, value in override.items()}


def _portable(text: str) -> Path:
    return Path(text.replace("\\", "/")).expanduser()


def _normalise(value: Any, folder: Path, key: str = "", parent: str = "") -> Any:
    """Anchor paths at the recipe's folder, and type what the schema leaves open."""
    if key == "args":
        return _typed(value)
    if isinstance(value, dict):
        return {name: _normalise(item, folder, name, key) for name, item in value.items()}
    if isinstance(value, list):
        return [_normalise(item, folder, key, parent) for item in value]
    is_folder = key == "examples" and not re.fullmatch(r"([-+]?\d+(\.\d*)?)?", str(value))
    if isinstance(value, str) and (key in _PATH_KEYS or is_folder):
        return folder / _portable(value)
    return _portable(value) if isinstance(value, str) and parent == "folders" else value


def _typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _typed(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    for parse in (json.loads, float):
        try:
            return parse(value.lower())
        except (ValueError, AttributeError):
            continue
    return value


def _describe(error: ErrorDetails) -> str:
    location = [str(step) for step in error["loc"]]
    key = ".".join(location)
    if error["type"] == "extra_forbidden":
        return f"{key}: unknown key. {suggest(location[-1], _keys_at(location[:-1]))}"
    if error["type"] == "literal_error":
        choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{key}: '{error['input']}' is not valid. {suggest(str(error['input']), choices)}"
    found = f" (found '{error['input']}')" if isinstance(error["input"], str | int) else ""
    message = error["msg"].removeprefix("Value error, ").partition(" or instance of")[0]
    return f"{key}: {message}{found}."


def _keys_at(location: list[str]) -> list[str]:
    section: type[BaseModel] = Recipe
    steps = iter(location)
    for step in steps:
        annotation: Any = section.model_fields[step].annotation
        inner = get_args(annotation) or (annotation,)
        section = next(t for t in inner if isinstance(t, type) and issubclass(t, BaseModel))
        if getattr(annotation, "__origin__", None) in (dict, tuple):
            next(steps, None)  # the user's own name, or a place in a list
    return list(section.model_fields)
