"""The forms that a recipe's values take, such as a range or one number."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)


def _as_pair(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def within(low: float, high: float) -> AfterValidator:
    def check(span: tuple[float, float]) -> tuple[float, float]:
        if span[0] > span[1]:
            raise ValueError(f"the range is reversed; write [{span[1]:g}, {span[0]:g}]")
        if span[0] < low or span[1] > high:
            raise ValueError(f"must lie between {low:g} and {high:g}")
        return span

    return AfterValidator(check)


def _has_area(box: tuple[float, ...]) -> tuple[float, ...]:
    if not (0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
        raise ValueError("write [left, top, right, bottom] as fractions of the frame, from 0 to 1")
    return box


def _one_size_error(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    try:
        return handler(value)
    except ValidationError as error:
        raise ValueError("write a whole number from 32 to 4096, or `native`") from error


def _count_or_folder(value: Any) -> int | Path | None:
    if value is None or isinstance(value, Path):
        return value
    if not (str(value).isdecimal() and len(str(value)) < 8):
        raise ValueError("write a count from 0 up, or a folder")
    return int(value)


Examples = Annotated[
    int | Path | None, BeforeValidator(_count_or_folder, json_schema_input_type=int | str | None)
]
Size = Annotated[
    Annotated[int, Field(ge=32, le=4096)] | Literal["native"], WrapValidator(_one_size_error)
]
Span = Annotated[
    tuple[float, float],
    BeforeValidator(_as_pair, json_schema_input_type=tuple[float, float] | float),
]
WholeSpan = Annotated[
    tuple[int, int], BeforeValidator(_as_pair, json_schema_input_type=tuple[int, int] | int)
]
Box = Annotated[tuple[float, float, float, float], AfterValidator(_has_area)]
Folders = Annotated[
    tuple[Path, ...], BeforeValidator(as_list, json_schema_input_type=list[str] | str)
]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        validate_default=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )
