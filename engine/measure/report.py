"""An evaluation as text, for people or for programs."""

import json
from dataclasses import asdict

from .evaluation import Evaluation


def as_json(found: Evaluation) -> str:
    return json.dumps(asdict(found), indent=2)


def as_table(found: Evaluation) -> str:
    rows = [
        ("Size of the truth", f"{found.size:.6g}", "in its own units"),
        ("Chamfer", f"{found.chamfer:.2f}", f"1/100 of size, floor {found.chamfer_floor:.2f}"),
        (
            "Hausdorff",
            f"{found.hausdorff:.2f}",
            f"1/100 of size, floor {found.hausdorff_floor:.2f}",
        ),
        ("Error, mean", f"{found.error_mean:.2f}", "1/1000 of size"),
        ("Error, 99%", f"{found.error_p99:.2f}", "1/1000 of size"),
    ]
    for name, value in asdict(found.topology).items():
        label = name.replace("non_", "non-").replace("_", " ").capitalize()
        text = ("yes" if value else "no") if isinstance(value, bool) else f"{value:,}"
        rows.append((label, text, ""))
    return "\n".join(f"{label:22}{text:>10}  {note}".rstrip() for label, text, note in rows)
