#!/bin/bash
#SBATCH --job-name=pahscreen
#SBATCH --nodes=4
#SBATCH --exclusive
#SBATCH --time=01:00:00
# Submit from the checkout, on a file system that all nodes share. If the time runs out,
# submit it again: the job resumes.
set -euo pipefail
source .venv/bin/activate
export RAY_USAGE_STATS_ENABLED=0 RAY_AUTH_MODE=token
RAY_AUTH_TOKEN=$(python -c "import secrets; print(secrets.token_hex(32))")
export RAY_AUTH_TOKEN

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
address="${nodes[0]}:6379"
srun --nodes=1 --ntasks=1 -w "${nodes[0]}" ray start --head --port=6379 --include-dashboard=false --block &
until ray health-check --address "$address" 2>/dev/null; do sleep 2; done
for node in "${nodes[@]:1}"; do
    srun --nodes=1 --ntasks=1 -w "$node" ray start --address "$address" --block &
done
# A job uses the nodes that are there when it starts.
python - "$address" "${#nodes[@]}" <<'PYTHON'
import sys, time, ray
ray.init(address=sys.argv[1])
while sum(node["Alive"] for node in ray.nodes()) < int(sys.argv[2]):
    time.sleep(1)
PYTHON

pahscreen run --max-hexagons 15 --address "$address" --out benzenoids.pahdb
