"""Numbers for clusters that stay with their members from one result to the next."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any


def renumber(
    memory: Mapping[str, Any], clusters: Mapping[Any, int], names: Sequence[str], count: int = 0
) -> tuple[dict[int, int], dict[str, Any]]:
    """The number to show for each cluster, and the memory for the next result.

    `clusters` gives each image's, of at least `count`, and the first ones are the classes `names`.
    A class keeps its number by its name. Any other takes that of an earlier cluster if most members
    of each are in the other, and otherwise one that was never used. What is absent is remembered.
    """
    before, classes = memory.get("images", {}), dict(memory.get("classes", {}))
    pairs = [(before[image], cluster) for image, cluster in clusters.items() if image in before]
    earlier, present = Counter(number for number, _ in pairs), Counter(c for _, c in pairs)
    numbers = {cluster: classes[name] for cluster, name in enumerate(names) if name in classes}
    for (number, cluster), shared in sorted(Counter(pairs).items()):
        same = 2 * shared > earlier[number] and 2 * shared >= present[cluster]
        if same and cluster not in numbers and number not in numbers.values():
            numbers[cluster] = number
    unused = memory.get("unused", 0)
    for cluster in range(max(count - 1, len(names) - 1, *clusters.values()) + 1):
        if cluster not in numbers:
            numbers[cluster], unused = unused, unused + 1
    images = before | {image: numbers[cluster] for image, cluster in clusters.items()}
    classes = {name: number for name, number in classes.items() if number not in numbers.values()}
    classes |= {name: numbers[cluster] for cluster, name in enumerate(names)}
    return numbers, {"images": images, "classes": classes, "unused": unused}
