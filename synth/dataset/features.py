"""The types of a row's columns, as a card declares them to Hugging Face `datasets`.

Left to itself, it guesses them from the first rows, where most columns are null.
"""

from typing import Any

from .schema import Row

_DTYPES = {"string": "string", "integer": "int64", "number": "float64", "boolean": "bool"}


def row_features() -> list[dict[str, Any]]:
    schema = Row.model_json_schema()

    def columns(record: dict[str, Any]) -> list[dict[str, Any]]:
        return [{"name": name, **typed(column)} for name, column in record["properties"].items()]

    def typed(column: dict[str, Any]) -> dict[str, Any]:
        if "anyOf" in column:  # a type or null
            return typed(column["anyOf"][0])
        if "$ref" in column:
            return {"struct": columns(schema["$defs"][column["$ref"].rpartition("/")[2]])}
        if column["type"] == "array":
            (item,) = typed(column["items"]).values()
            return {"list": item}
        return {"dtype": _DTYPES[column["type"]]}

    return columns(schema)


def folder_features() -> list[dict[str, Any]]:
    """The loader of image folders opens the two files, and renames their columns."""
    opened = {"file_name": "image", "mask_file_name": "mask"}
    return [
        {"name": opened[column["name"]], "dtype": "image"} if column["name"] in opened else column
        for column in row_features()
    ]
