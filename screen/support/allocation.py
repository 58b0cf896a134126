"""The processors and memory that this process may use, which can be far less than the host's."""

import os
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")
# The files that hold a memory limit in versions 2 and 1 of Linux's control groups.
_MEMORY_LIMITS = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def count_cpus() -> int:
    """The least of the CPU affinity, a container's quota, and Slurm's allocation."""
    import joblib

    counts = [joblib.cpu_count(), _slurm_number("SLURM_CPUS_ON_NODE")]
    return min(count for count in counts if count)


def memory_bytes() -> int:
    """The least of the host's memory, the control groups' limits, and Slurm's allocation."""
    host = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    slurm_megabytes = _slurm_number("SLURM_MEM_PER_NODE") or (
        _slurm_number("SLURM_MEM_PER_CPU") * _slurm_number("SLURM_CPUS_ON_NODE")
    )
    return min(limit for limit in (host, slurm_megabytes << 20, *_cgroup_limits()) if limit)


def _slurm_number(name: str) -> int:
    """Zero outside a Slurm job."""
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() else 0


def _cgroup_limits() -> list[int]:
    """A limit on any group above this process's own holds for it too."""
    limits = []
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller not in _MEMORY_LIMITS:
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            path = _CGROUPS / controller / folder / _MEMORY_LIMITS[controller]
            if path.exists() and (text := path.read_text().strip()).isdecimal():
                limits.append(int(text))
    return limits
