"""YAML read with scalars left as text, so that `01` and `no` keep their meaning."""

from pathlib import Path
from typing import Any

import yaml

from ..plumbing.errors import DefectsmithError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 16
MAX_VALUES = 100_000  # with aliases expanded


class _TextLoader(yaml.BaseLoader):
    """Counts nesting as it reads: the parser itself is slow on deep input."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise yaml.YAMLError(f"it nests deeper than {MAX_DEPTH} levels")
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def read_yaml(path: Path) -> Any:
    if path.stat().st_size > MAX_BYTES:
        raise DefectsmithError(f"{path} is over {MAX_BYTES // 1024} KiB, the limit for a recipe.")
    try:
        root = yaml.compose(path.read_bytes(), _TextLoader)
        return _Expander().value(root, 0) if root else {}
    except yaml.reader.ReaderError as error:
        raise DefectsmithError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = str(error.problem)
        if "escape" in problem:
            problem += ". Put a Windows path in single quotes"
        elif "'\\t'" in problem:
            problem += ". Indent with spaces"
        raise DefectsmithError(f"{path}{line}: {problem}.") from error
    except yaml.YAMLError as error:
        raise DefectsmithError(f"{path}: {error}. Simplify the recipe.") from error


class _Expander:
    def __init__(self) -> None:
        self.values = 0

    def value(self, node: yaml.Node, depth: int) -> Any:
        self.values += 1
        if depth > MAX_DEPTH or self.values > MAX_VALUES:
            raise yaml.YAMLError(f"it expands past {MAX_DEPTH} levels or {MAX_VALUES:,} values")
        if isinstance(node, yaml.ScalarNode):
            return None if node.style is None and node.value in ("", "~", "null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, depth + 1) for item in node.value]
        return self._mapping(node, depth)

    def _mapping(self, node: yaml.Node, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(
                    problem="a key must be text", problem_mark=key.start_mark
                )
            if key.value in mapping:
                problem = f"the key '{key.value}' is given twice. Keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            mapping[key.value] = self.value(value, depth + 1)
        merged = mapping.pop("<<") if isinstance(mapping.get("<<"), dict) else {}
        return merged | mapping
