# Runs a stage with the Python that runs Snakemake or, under --sdm conda, with the rule's own.
python=$STARTOVER_PYTHON
[ "${CONDA_PREFIX:-}" = "$STARTOVER_CONDA_PREFIX" ] || python=python
PYTHONPATH=$(dirname "$0")/../src${PYTHONPATH:+:$PYTHONPATH} exec "$python" -m startover.stages "$@"
