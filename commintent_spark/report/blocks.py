"""What a page is made of. Charts are drawn only when the page is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import jinja2
import pandas as pd
from matplotlib.axes import Axes


class Chart(NamedTuple):
    caption: str
    draw: Callable[[Axes], None]
    height: float = 2.9
    """In inches, for a width that fits a phone."""
    width: float = 4.2


@dataclass
class Block:
    title: str
    text: str = ""
    charts: Sequence[Chart] = ()
    table: pd.DataFrame | None = None
    """Cells ready to show."""
    figures: dict[str, str] = field(default_factory=dict)
    sources: Sequence[str] = ()
    """The written tables that hold its data."""
    is_gap: bool = False
    is_folded: bool = False


@dataclass
class Section:
    title: str
    blocks: list[Block] = field(default_factory=list)
    headlines: list[str] = field(default_factory=list)

    def add_gap(self, title: str, why: str | None) -> None:
        if why:
            self.blocks.append(Block(title, why, is_gap=True))


@cache
def template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader(__package__)
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    ).get_template(name)
