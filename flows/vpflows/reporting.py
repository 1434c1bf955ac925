"""Comparing finished runs. It moves no hand and someone is waiting for it, so it runs without Prefect."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vpcore.errors import InputError
from vpcore.progress import track
from vpcore.report.comparison import Comparison
from vpcore.report.page import PAGE, write_report
from vpcore.report.tables import overview
from vpflows.provenance import code_tags
from vpstorage.results import Results
from vpstorage.workspace import Workspace


def report(workspace: Workspace, ids: Sequence[str], against: str | None, out: Path | None) -> dict[str, Any]:
    """With no `ids`, of the newest experiment."""
    if out and out.exists() and not out.is_dir():
        raise InputError(f"--out: {out} is a file. Name a folder.")
    results = Results(workspace)
    runs = [results.find(id) for id in ids] or [results.find(None)]
    comparison = Comparison.of({run.info.run_id: results.entries(run) for run in track(runs, "Reading runs")})
    with tempfile.TemporaryDirectory() as scratch:
        write_report(comparison, Path(scratch), results.timelapse, against)
        name = f"report on {'; '.join(str(run.info.run_name) for run in runs)}"[:200]
        with workspace.tracker.run(name, {"vp.kind": "report"} | code_tags()) as logged:
            logged.log_params({"runs": " ".join(comparison.runs)[:5000]})
            logged.log_folder(Path(scratch))
        folder = (out or workspace.root / "results" / logged.id).expanduser().resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for file in Path(scratch).iterdir():
            shutil.copy(file, folder)
    table = overview(comparison.panels)
    return {
        "run_id": logged.id,
        "report": str(folder / PAGE),
        "folder": str(folder),
        "table": [table.header, *table.rows],
    }
