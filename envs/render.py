"""Write cpu.yaml and gpu.yaml from pyproject.toml, the one list of dependencies.

They spell the list out because Snakemake copies an environment file before it reads it,
which would break a relative path to the project.
"""

import tomllib
from pathlib import Path

HERE = Path(__file__).parent
TEMPLATE = """\
# Written by `make envs` from pyproject.toml.
name: startover-{extra}
channels:
  - conda-forge
dependencies:
  - python={python}
  - pip
  - pip:
"""


def render(extra: str) -> str:
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text())["project"]
    packages = project["dependencies"] + project["optional-dependencies"][extra]
    if extra == "gpu":  # the build that serves the most drivers and cards
        packages += project["optional-dependencies"]["cuda12"]
    python = (HERE.parent / ".python-version").read_text().strip()
    return TEMPLATE.format(extra=extra, python=python) + "".join(
        f"      - {name}\n" for name in packages
    )


if __name__ == "__main__":
    for extra in ("cpu", "gpu"):
        (HERE / f"{extra}.yaml").write_text(render(extra))
