# Runs a stage with the Python that runs Snakemake or, under --sdm conda, with the rule's own.
# Idle threads sleep, or else they would spin on cores that other programs want.
export OMP_WAIT_POLICY="${OMP_WAIT_POLICY:-PASSIVE}" OPENBLAS_THREAD_TIMEOUT="${OPENBLAS_THREAD_TIMEOUT:-16}"
python=$STARTOVER_PYTHON
[ -z "${STARTOVER_WARM:-}" ] || exec "$python" -IS "$(dirname "$0")/warm_client.py" "$@"
[ "${CONDA_PREFIX:-}" = "$STARTOVER_CONDA_PREFIX" ] || python=python
PYTHONPATH=$(dirname "$0")/../src${PYTHONPATH:+:$PYTHONPATH} exec "$python" -m startover.stages "$@"
