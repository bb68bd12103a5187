"""A result in a few lines: python -m startover.summary results/DATASET/METHOD"""

import sys
from pathlib import Path

from startover.errors import UserError
from startover.files import read_json
from startover.tables import read_table


def summarise(folder: Path, *, files: bool = True) -> str:
    if not (folder / "predictions.parquet").exists():
        raise UserError(f"{folder} holds no predictions.parquet. Name a results/DATASET/METHOD.")
    predictions = read_table(folder / "predictions.parquet")
    manifest = read_table(folder.parent / "manifest.parquet")
    seed = predictions["seed"].min()
    unlabelled = manifest.loc[manifest["split"] == "unlabelled", "id"]
    found = predictions[(predictions["seed"] == seed) & predictions["id"].isin(unlabelled)]
    known, new = found[found["label"].notna()], found[found["label"].isna()]
    sizes = new["cluster"].value_counts()
    lines = [f"Seed {seed} put {len(known)} unlabelled images into known classes"]
    lines[0] += f" and {len(new)} into {len(sizes)} new clusters"
    lines[0] += f" of {sizes.min()} to {sizes.max()} images." if len(sizes) else "."
    if (folder / "acc.json").exists():
        report = read_json(folder / "acc.json")
        groups = [name for name in ("all", "old", "new") if report[name] is not None]
        figures = ", ".join(f"{name.title()} {report[name]:.1f}%" for name in groups)
        seeds = report["settings"]["seeds"]
        lines.append(f"Accuracy{f', mean of seeds {seeds}' * (len(seeds) > 1)}: {figures}.")
    if files:
        lines.append(f"The files are in {folder}:")
        lines.append("  " + "  ".join(sorted(path.name for path in folder.glob("[!.]*"))))
    return "\n".join(lines)


if __name__ == "__main__":
    try:
        print(summarise(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
    except UserError as error:
        sys.exit(f"Error: {error}")
