"""``report.html``: one file that opens offline and names nobody."""

import html
import json
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd
from markupsafe import Markup

from commintent_spark import __version__
from commintent_spark.data.rules.audit import Audit
from commintent_spark.evaluation.findings import Findings
from commintent_spark.publish.folder import recorded
from commintent_spark.report import answers, contacts, mentions, network
from commintent_spark.report.blocks import Block, Chart, Section, template
from commintent_spark.report.charts import as_svg
from commintent_spark.settings import Settings
from commintent_spark.settings.overrides import flatten
from commintent_spark.text.wording import counted


@dataclass(frozen=True, repr=False)
class Report:
    """Tables, and the page that explains them. A notebook shows the page inline."""

    findings: Findings
    audit: Audit
    settings: Settings
    is_synthetic: bool = False
    drawn: dict[str, str] = field(default_factory=dict)
    """The charts that have been drawn, by their place in the page."""

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The data of every chart, by name."""
        return self.findings.tables

    @property
    def headlines(self) -> list[str]:
        """The findings in plain words."""
        return [line for section in self._sections for line in section.headlines]

    def html(self) -> str:
        return template("report.html").render(
            sections=[*self._sections, _input_section(self.audit, self.settings)],
            latest=self.audit.latest,
            is_synthetic=self.is_synthetic,
            version=__version__,
            svg=self._svg,
        )

    def __repr__(self) -> str:
        return "\n".join([*self.headlines, f"Tables: {', '.join(self.tables)}"])

    def _repr_html_(self) -> str:
        """In a frame, so that its styles stay out of the notebook's."""
        return f'<iframe sandbox srcdoc="{html.escape(self.html())}" style="width:100%;height:900px;border:0"></iframe>'

    def _svg(self, chart: Chart, place: str) -> Markup:
        if place not in self.drawn:
            self.drawn[place] = as_svg(chart, place)
        return Markup(self.drawn[place])

    @cached_property
    def _sections(self) -> list[Section]:
        return [
            section
            for part in (network, contacts, mentions, answers)
            if (section := part.section(self.findings)).blocks
        ]


def _input_section(audit: Audit, settings: Settings) -> Section:
    rows = [
        (
            name,
            f"{table.read:,}",
            f"{table.kept:,}",
            *(
                "; ".join(f"{count:,} {why}" for why, count in each.items()) or "none"
                for each in (table.dropped, table.rejected)
            ),
        )
        for name, table in audit.tables.items()
    ]
    unmatched = (
        f" {counted(audit.unmatched_names, '@name')} in text matched no single person." if audit.unmatched_names else ""
    )
    unread = "".join(f" {counted(len(names), 'file')} not read: {why}." for why, names in audit.unread_files.items())
    counts = pd.DataFrame(rows, columns=["table", "read", "kept", "dropped", "rejected"])
    values, defaults = (dict(flatten(recorded(each))) for each in (settings, Settings()))
    changed = [
        (key, json.dumps(value, ensure_ascii=False)) for key, value in values.items() if value != defaults.get(key)
    ]
    same = [
        (key, json.dumps(value))
        for key, value in values.items()
        if value == defaults.get(key) and value not in (None, [])
    ]
    hidden = "Opt-outs, allow-lists, excluded groups, paths and Spark's properties are never shown."
    return Section(
        "Input and settings",
        [
            Block(
                "What was read",
                f"Every row was kept, dropped by a rule, or rejected as unreadable.{unmatched}{unread}",
                table=counts,
            ),
            Block(
                "Settings",
                f"{'These' if changed else 'None shown here'} differ from the defaults. {hidden}",
                table=pd.DataFrame(changed, columns=["setting", "value"]) if changed else None,
            ),
            Block(
                "Settings left at their defaults",
                table=pd.DataFrame(same, columns=["setting", "value"]),
                is_folded=True,
            ),
        ],
    )
