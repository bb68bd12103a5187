"""The numbers of the paper's trainings that are settings, with the paper's values."""

from typing import NamedTuple


class Tuning(NamedTuple):
    batch_size: int = 128
    head_lr: float = 0.1
    supervised_weight: float = 0.35
    ce_weight: float = 1.0
    supcon_temperature: float = 0.07
    contrastive_temperature: float = 1.0
    student_temperature: float = 0.1
    teacher_start_temperature: float = 0.07
    teacher_temperature: float = 0.04


PAPER = Tuning()
_ALL = ("batch_size", "head_lr", "supcon_temperature")
_GCD = (*_ALL, "supervised_weight", "contrastive_temperature")
# What each objective uses, so that a change of the others does not train it again.
USED = {
    "gcd": _GCD,
    "simgcd": (*_GCD, "student_temperature", "teacher_start_temperature", "teacher_temperature"),
    "selector": (*_ALL, "ce_weight", "student_temperature"),
}
