"""Fields that are computed when they are first read."""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

Value = TypeVar("Value")


class _Later:
    def __init__(self, compute: Callable[[], Any]) -> None:
        self._compute, self._value = cast(Callable[[], Any] | None, compute), None

    def get(self) -> Any:
        if (compute := self._compute) is not None:  # two threads may both compute, to no harm
            self._value = compute()
            self._compute = None  # and with it goes all that it needed
        return self._value

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ((self.get(),), 0)


def later(compute: Callable[[], Value]) -> Value:
    """A stand-in for `compute()`, for a field of a `Patient` and nowhere else."""
    return cast(Value, _Later(compute))


def later_together(compute: Callable[[], tuple[Any, ...]], count: int) -> list[Any]:
    """`later` for each of the values that one call returns."""
    shared = _Later(compute)
    return [later(lambda index=index: shared.get()[index]) for index in range(count)]  # type: ignore[misc]


class Patient:
    """A base for dataclasses whose fields may be given by `later`. `vars` leaves them waiting."""

    def __getattribute__(self, name: str) -> Any:
        value = object.__getattribute__(self, name)
        return value.get() if type(value) is _Later else value

    def replaced(self, **changes: Any) -> Self:
        """`dataclasses.replace`, without reading the other fields."""
        names = [field.name for field in dataclasses.fields(self)]  # type: ignore[arg-type]
        return type(self)(**{name: vars(self)[name] for name in names} | changes)
