"""A result in a few lines."""

from pathlib import Path
from typing import Any

from startover.datasets.manifest import with_flags
from startover.discover.card import read_card
from startover.io.files import read_json
from startover.io.tables import read_table


def summarise(folder: Path, *, files: bool = True) -> str:
    predictions = read_table(folder / "predictions.parquet")
    manifest = read_table(folder.parent / "manifest.parquet")
    seed = predictions["seed"].min()
    unlabelled = manifest.loc[manifest["split"] == "unlabelled", "id"]
    found = predictions[(predictions["seed"] == seed) & predictions["id"].isin(unlabelled)]
    flagged = with_flags(predictions[predictions["seed"] == seed])
    found = found[~flagged["outlier"][found.index]]
    known, new = found[found["label"].notna()], found[found["label"].isna()]
    sizes = new["cluster"].value_counts()
    lines = [f"Seed {seed} put {len(known)} unlabelled images into known classes"]
    if len(sizes) > 1:
        lines[0] += f" and {len(new)} into {len(sizes)} new clusters"
        lines[0] += f" of {sizes.min()} to {sizes.max()} images."
    else:
        lines[0] += (
            f" and {len(new)} into one new cluster." if len(new) else ", and found no new one."
        )
    counts = {
        "Images that fit nowhere": flagged["outlier"].sum(),
        "Labels that look wrong": flagged["suspect"].sum(),
        "Near copies of other images": flagged["duplicate_of"].count(),
    }
    if any(counts.values()):
        lines.append(" ".join(f"{kind}: {count:,}." for kind, count in counts.items() if count))
    if card := read_card(folder / "model.safetensors"):
        lines.append(str(card))
    if (folder / "acc.json").exists():
        lines.append(_accuracy(read_json(folder / "acc.json")))
    if files:
        lines.append(f"The files are in {folder}:")
        lines.append("  " + "  ".join(sorted(path.name for path in folder.glob("[!.]*"))))
    return "\n".join(lines)


def _accuracy(report: dict[str, Any]) -> str:
    counts, used = report["counts"], report["settings"]
    spreads = {name: f" ± {std:.1f}" for name, std in report["std"].items() if std is not None}
    groups = [name for name in ("all", "old", "new") if report[name] is not None]
    figures = ", ".join(f"{g.title()} {report[g]:.1f}{spreads.get(g, '')}%" for g in groups)
    runs = f"the mean and deviation of seeds {used['seeds']}" if spreads else "one seed, no spread"
    drawn = f" split_seed {used.get('split_seed', 0)} chose the classes, which matters much."
    return (
        f"Accuracy: {figures} ({runs}).\n"
        f"The split has {counts['labelled']:,} labelled images, and is scored on {counts['old']:,} "
        f"others of known classes and {counts['new']:,} of new ones."
    ) + drawn * ("hide" in used)
