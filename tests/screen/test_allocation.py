import os

from screen.support import allocation


def test_cpus_are_the_least_of_affinity_and_slurms(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4096")
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(before)})
    try:
        assert allocation.count_cpus() == 1
    finally:
        os.sched_setaffinity(0, before)
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "1")
    assert allocation.count_cpus() == 1


def test_memory_is_the_least_limit_above_this_process(monkeypatch, tmp_path):
    for group, limit in {"": "max", "slurm": 2 << 20, "slurm/job": "max", "other": 1}.items():
        (tmp_path / group).mkdir(exist_ok=True)
        (tmp_path / group / "memory.max").write_text(f"{limit}\n")
    (tmp_path / "own").write_text("0::/slurm/job\n")
    monkeypatch.setattr(allocation, "_CGROUPS", tmp_path)
    monkeypatch.setattr(allocation, "_OWN_CGROUPS", tmp_path / "own")
    assert allocation.memory_bytes() == 2 << 20
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1")
    assert allocation.memory_bytes() == 1 << 20
