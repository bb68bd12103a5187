"""Thin out Snakemake's rule graph for the manual: DOT on standard input, DOT on standard output."""

import re
import sys

graph = sys.stdin.read()
names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}
# Nearly every rule reads the labels, the backbone and the bank.
SHOWN = {
    "labels": {"baseline"},
    "backbone": {"bank"},
    "bank": {"baseline", "pretrained"},
    "manifest": {"evaluate"},
}
BACKWARDS = {("round", "score"), ("retrain", "predict")}
HIDDEN = {"collect_rounds", "evaluate_selection", "pack", "publish"}

print('digraph { rankdir=LR; bgcolor=white; nodesep=0.25; ranksep=0.22; edge [color="#667788"];')
print('node [shape=box, style="rounded,filled", fillcolor="#e8f0fa", fontname=sans, height=0.35];')
for edge in sorted(edges - {("retrain", "features")}):
    source, target = edge
    bookkeeping = HIDDEN & set(edge) or (target == "collect" and source != "predict")
    if source != target and not bookkeeping and target in SHOWN.get(source, {target}):
        print(source, "->", target, "[constraint=false, style=dashed]" * (edge in BACKWARDS))
print("}")
