"""Writing a report's folder."""

import base64
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from vpcore.errors import InputError, unknown
from vpcore.evaluation.cells import grouped
from vpcore.evaluation.plots import styled
from vpcore.report import tables
from vpcore.report.charts import Charts
from vpcore.report.comparison import Comparison, Panel
from vpcore.report.numbers import write_numbers

PAGE = "report.html"
RENAMED = (
    "A label with a run's id in brackets is not pooled with the plain one: that run had other settings, code "
    "or episodes, or the same seed again."
)
TYPES = {".csv": "text/csv", ".pdf": "application/pdf", ".tex": "application/x-tex"}


@dataclass(frozen=True)
class Part:
    """Of a section: a table, a chart or timelapses, under a heading and a note."""

    heading: str
    note: str = ""
    table: tables.Table | None = None
    chart: str | None = None
    timelapses: dict[str, str] = field(default_factory=dict)


def write_report(
    comparison: Comparison, folder: Path, timelapse: Callable[[str], bytes], against: str | None = None
) -> Path:
    """The page holds all the other files too. `timelapse` gives the GIF of an evaluation's run."""
    panels = comparison.panels
    labels = {label for panel in panels for label in panel.entries}
    if against and against not in labels:
        raise InputError(f"--against: {unknown('label', against, labels)}")
    folder.mkdir(parents=True, exist_ok=True)
    writer, overview = _Writer(comparison, folder, timelapse, against), tables.overview(panels)
    renamed = RENAMED if any(label.endswith(")") for label in labels) else ""
    with styled():
        sections = {"Final error": [Part("", renamed, overview), *writer.finals(panels)]}
        for number, panel in enumerate(panels, 1):
            sections[f"On {panel.title}"] = list(writer.parts(panel, number))
    if grids := tables.grids(comparison):
        note = "The first point is the one that was then scored."
        sections["Grids"] = [Part(title, note, table) for title, table in grids.items()]
    (folder / "table.tex").write_text(overview.latex(), encoding="utf-8")
    written = [*write_numbers(comparison, folder), folder / "table.tex", *writer.pdfs]
    template = files("vpcore.report").joinpath("page.html").read_text(encoding="utf-8")
    page = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string(template)
    html = page.render(
        hands=list(dict.fromkeys(panel.goals.hand for panel in panels)),
        sections=sections,
        downloads={path.name: _embedded(path.read_bytes(), TYPES[path.suffix]) for path in written},
        runs=comparison.runs,
        codes=sorted({entry.code for entry in comparison.entries}),
    )
    (folder / PAGE).write_text(html, encoding="utf-8")
    return folder / PAGE


class _Writer:
    def __init__(
        self, comparison: Comparison, folder: Path, timelapse: Callable[[str], bytes], against: str | None
    ) -> None:
        self._comparison, self._folder, self._timelapse, self._against = (
            comparison,
            folder,
            timelapse,
            against,
        )
        self._charts = Charts(comparison)
        self.pdfs: list[Path] = []

    def finals(self, panels: list[Panel]) -> Iterator[Part]:
        for hand, theirs in grouped(panels, lambda panel: panel.goals.hand).items():
            yield Part("", chart=self._keep(self._charts.final(theirs), f"final-{hand}"))

    def parts(self, panel: Panel, number: int) -> Iterator[Part]:
        charts, against = self._charts, self._reference(panel)
        yield Part("", "Differences are paired goal by goal.", tables.details(panel, against))
        if panel.role != "unseen":
            return
        if len(panel.entries) > 1:
            note = "A bar that does not cross 0 is a clear difference."
            yield Part(
                "Paired differences",
                note,
                chart=self._keep(charts.differences(panel, against), f"differences-{number}"),
            )
        backs_off = any(seeds[0].method == "rssm" for seeds in panel.entries.values())
        note = "Where rssm rises, it has backed off for a run-up or a detour." if backs_off else ""
        yield Part("Error against steps", note, chart=self._keep(charts.steps(panel), f"steps-{number}"))
        if self._comparison.curves(panel):
            note = (
                "Dotted lines are on the practice goals."
                if self._comparison.curves(panel, practice=True)
                else ""
            )
            yield Part(
                "Error against episodes used",
                note,
                chart=self._keep(charts.episodes(panel), f"episodes-{number}"),
            )
        ahead = {
            label: [entry.effort.errors_ahead for entry in seeds] for label, seeds in panel.entries.items()
        }
        if ahead := {label: seeds for label, seeds in ahead.items() if all(seeds)}:
            note = (
                "On held-out episodes, each model in its own frames. 1 is no better than expecting no motion."
            )
            yield Part("Prediction", note, chart=self._keep(charts.ahead(ahead), f"prediction-{number}"))
        note = "The hand's time is that of the episodes learned from. A shared training counts for each."
        yield Part("Time spent", note, tables.time_spent(panel))
        firsts = {label: self._timelapse(seeds[0].cell.evaluation) for label, seeds in panel.entries.items()}
        movies = {label: _embedded(movie, "image/gif") for label, movie in firsts.items()}
        yield Part(
            "Timelapses", "The first goals, whatever their result, with the first seed.", timelapses=movies
        )

    def _reference(self, panel: Panel) -> str:
        """Where the synergies may not reach, the question is how near a method comes to `oracle`."""
        oracles = (label for label, seeds in panel.entries.items() if seeds[0].method == "oracle")
        wanted = [self._against, *(oracles if panel.role == "joints" else ()), *panel.entries]
        return next(label for label in wanted if label and label in panel.entries)

    def _keep(self, figure: Figure, name: str) -> str:
        """Write the PDF, and return the picture for the page."""
        self.pdfs.append(self._folder / f"{name}.pdf")
        figure.savefig(self.pdfs[-1])
        figure.savefig(svg := io.BytesIO(), format="svg")
        return _embedded(svg.getvalue(), "image/svg+xml")


def _embedded(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
