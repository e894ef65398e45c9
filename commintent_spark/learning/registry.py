"""Finding a method by its name."""

from collections.abc import Collection, Mapping
from importlib import import_module
from typing import Any

from commintent_spark.errors import UserError, did_you_mean


def check_name(name: str, methods: Collection[str]) -> None:
    if name not in methods:
        raise UserError(
            f"There is no method {name!r}.{did_you_mean(name, methods)} The methods are {', '.join(methods)}."
        )


def class_named(name: str, methods: Mapping[str, str], package: str | None) -> Any:
    """``methods`` gives each one's ``module.Class`` within ``package``."""
    check_name(name, methods)
    module, _, kind = methods[name].rpartition(".")
    return getattr(import_module(f"{package}.{module}"), kind)
