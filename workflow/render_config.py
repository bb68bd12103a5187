"""Write the top of config.yaml from src/startover/runs/settings.py: make config"""

from pathlib import Path

import yaml

from startover.runs.settings import Settings

FILE = Path(__file__).parents[1] / "config.yaml"
HEADING = """\
# Every setting, with its default. docs/settings.md says more.
# Change them here, with `--config gamma=0.5`, or with `--configfile FILE`,
# which needs only the keys that differ.

"""
BY_HAND = "\n# A dataset has"  # from here on


def render() -> str:
    lines = []
    for name, field in Settings.model_fields.items():
        if field.title:
            value = yaml.safe_dump([field.default], default_flow_style=True).strip()[1:-1]
            lines.append(f"{name + ': ' + value:36} # {field.title}\n")
    return "".join([HEADING, *lines, *FILE.read_text().partition(BY_HAND)[1:]])


if __name__ == "__main__":
    FILE.write_text(render())
