import json
import os
import random
import signal
import subprocess
import sys
import time
import warnings

import numpy as np
import polars as pl
import pytest

import screen
from actors.cluster import cluster
from jobs.screening import run
from schemas.errors import JobError
from schemas.job import load_job
from screen.engines.loading import load_engine
from screen.engines.model import Model
from tests.actors.conftest import JOB, finishes, has_shards, living, needs_namespace, wait_until
from tests.helpers import PAHSCREEN, PYRENE, ROOT, emd, file_digests, molecules_of, run_command

pytestmark = pytest.mark.slow


def test_an_awkward_machine_gives_the_same_database(undisturbed, tmp_path):
    """More workers than CPUs, a long temporary path, a stray RAY_ADDRESS, and the user's
    own modules.
    """
    (tmp_path / "schemas.py").write_text("raise SystemExit('not ours')")
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/__init__.py").write_text("raise SystemExit('not ours')")
    (tmp_path / ("t" * 80)).mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path / ("t" * 80)), "RAY_ADDRESS": "127.0.0.1:1"}
    done = run_command(*JOB, "--out", "db", "--json", cwd=tmp_path, env=environment)
    assert json.loads(done.stdout)["n_molecules"] == 60_000, done.stderr
    assert "spectra: 240,000 of 240,000" in done.stderr
    assert file_digests(tmp_path / "db") == undisturbed


@pytest.mark.lengthy
def test_one_cpu_and_a_sample_that_does_not_depend_on_workers(tmp_path):
    job = ("run", "--sample", 5000, "--carbons", "20:60", "--charges", 0, "--out")
    run_command(*job, tmp_path / "a", check=True, preexec_fn=lambda: os.sched_setaffinity(0, {0}))
    run_command(*job, tmp_path / "b", "--workers", 1, check=True)
    assert file_digests(tmp_path / "a") == file_digests(tmp_path / "b")


def test_nothing_leaves_loopback(tmp_path):
    needs_namespace("-n")
    arguments = [
        sys.executable,
        ROOT / "tests/actors/watch_network.py",
        PAHSCREEN,
        "run",
        "--max-hexagons",
        "5",
        "--workers",
        "1",
        "--out",
        tmp_path / "db",
    ]
    seen = json.loads(subprocess.check_output(["unshare", "-n", *arguments], text=True))
    assert seen["addresses"]
    assert set(seen["addresses"]) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert seen["packets_by_job"] == 0 < seen["packets_by_control"]


def test_a_killed_actor_and_a_second_job_do_no_harm(launcher, undisturbed, tmp_path):
    job = launcher.pahscreen(*JOB, "--out", tmp_path / "db")
    wait_until(lambda: has_shards(tmp_path / "db"))
    next(p for p in launcher.family(job) if "Host" in " ".join(p.cmdline())).kill()
    assert "another job is writing" in run_command(*JOB, "--out", tmp_path / "db").stderr
    finishes(job)
    assert file_digests(tmp_path / "db") == undisturbed


def test_ctrl_c_leaves_no_process_and_resumes(launcher, undisturbed, tmp_path):
    job = launcher.pahscreen(*JOB, "--out", tmp_path / "db")
    wait_until(lambda: has_shards(tmp_path / "db", 4))
    family = launcher.family(job)
    os.killpg(job.pid, signal.SIGINT)
    assert "Traceback" not in job.communicate(timeout=60)[1]
    wait_until(lambda: not living(family), 30)
    assert "unfinished" in run_command("info", tmp_path / "db").stderr
    kept = (tmp_path / "db/table/part-000000.parquet").stat().st_mtime_ns
    finishes(launcher.pahscreen(*JOB, "--out", tmp_path / "db"))
    assert (tmp_path / "db/table/part-000000.parquet").stat().st_mtime_ns == kept
    assert file_digests(tmp_path / "db") == undisturbed


@pytest.mark.lengthy
def test_sigkill_at_twelve_random_moments(launcher, undisturbed, tmp_path):
    """Most fall anywhere in start-up and planning, and every fourth among the shards."""
    out, moments, orphans = tmp_path / "db", random.Random(0), []
    killed = []
    for attempt in range(12):
        n_before = len(list(out.glob("table/*.parquet")))
        job = launcher.pahscreen(*JOB, "--out", out)
        if attempt % 4 == 3:
            wait_until(lambda n=n_before, job=job: has_shards(out, n + 1) or job.poll() is not None)
        time.sleep(moments.uniform(0, 1 if attempt % 4 == 3 else 4))
        orphans += launcher.family(job)
        job.kill()
        job.communicate()
        if (out / "manifest.json").exists():
            with warnings.catch_warnings(action="ignore"):
                assert not screen.open(out).verify()
        killed.append(job)
    finishes(launcher.pahscreen(*JOB, "--out", out))
    wait_until(lambda: not living(orphans) and not any(map(launcher.family, killed)), 60)
    assert file_digests(out) == undisturbed


@pytest.mark.lengthy
def test_a_full_disk(undisturbed, tmp_path):
    needs_namespace("-m")
    (tmp_path / "disk").mkdir()
    job = " ".join(map(str, [PAHSCREEN, *JOB, "--out", "disk/db"]))
    script = (
        f"mount -t tmpfs -o size=30m tmpfs disk && ! {job} && mount -o "
        f"remount,size=500m disk && {job} && cp -r disk/db db"
    )
    done = subprocess.run(
        ["unshare", "-m", "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert "error: [Errno 28] No space left on device" in done.stderr
    assert "Traceback" not in done.stderr
    assert file_digests(tmp_path / "db") == undisturbed


@pytest.mark.lengthy
def test_a_shard_that_keeps_failing_stops_the_job_with_its_cause(launcher, tmp_path):
    job = launcher.pahscreen(*JOB, "--out", tmp_path / "db")
    wait_until((tmp_path / "db/manifest.json").exists)
    (tmp_path / "db/table/part-000002.parquet/in-the-way").mkdir(parents=True)
    notes = job.communicate(timeout=120)[1]
    assert (job.returncode, "Traceback" in notes) == (1, False)
    assert "Is a directory" in notes


def test_cuda_without_a_gpu_is_a_clear_error(tmp_path):
    done = run_command(
        "run",
        "--max-hexagons",
        2,
        "--device",
        "cuda",
        "--out",
        tmp_path / "db",
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
    )
    assert "error: device cuda: no node has a CUDA GPU" in done.stderr
    assert not (tmp_path / "db").exists()


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_the_gpu_layout_on_a_cpu(benzenoids, tmp_path):
    before = dict(os.environ)
    run(load_job(None, max_hexagons=7, out=str(tmp_path / "db")), cpu_inference_actors=1)
    assert {name: os.environ.get(name) for name in before} == before
    ours, plain = (
        db.spectra(range(446), -1).intensity for db in (screen.open(tmp_path / "db"), benzenoids)
    )
    assert emd(ours, plain).max() < 0.05


@pytest.mark.lengthy
def test_dft_side_by_side_and_resumed(tmp_path):
    out = tmp_path / "dft.parquet"
    run_command("dft", "O", "--charges", "0,1", "--out", out, check=True)
    first = pl.read_parquet(out)
    assert run_command("dft", "O", "--charges", "1", "--dipoles-only", "--out", out).returncode == 0
    assert pl.read_parquet(out).equals(first)
    assert first.sort("charge")["multiplicity"].to_list() == [1, 2]
    # Water's measured fundamentals. So small a basis puts the stretches some 5% low.
    np.testing.assert_allclose(
        first.filter(charge=0)["wavenumbers"][0], [1595, 3657, 3756], rtol=0.07
    )
    assert first["wall_seconds"].min() > 0


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_a_fast_producer_never_runs_ahead_of_slow_workers():
    taken = []

    def tasks():
        for number in range(30):
            taken.append(number)
            yield (number,)

    with cluster(None) as environment:
        from actors.pool import Pool

        for n_done, _ in enumerate(Pool(list, 2, environment).unordered("count", tasks()), 1):
            assert len(taken) <= n_done + 2
    assert n_done == 30


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_the_cluster_has_the_allocations_size_and_a_lost_gpu_stops_nothing(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "1")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "2048")
    with cluster(None) as environment:
        import ray

        from actors.pool import start_host
        from actors.remote_engine import RemoteMlpEngine

        resources = ray.cluster_resources()
        assert resources["CPU"] == 1
        assert resources["memory"] + resources["object_store_memory"] < 2 << 30
        host = start_host(list, environment, max_restarts=0)
        ray.kill(host)
        local = load_engine(Model(), "mlp")
        asked = (molecules_of(PYRENE), np.array([0]), np.array([1]), "b3lyp/6-31g*")
        with pytest.raises(JobError, match="the GPU is lost"):
            RemoteMlpEngine(local, host, may_use_cpu=False).predict(*asked)
        on_cpu = RemoteMlpEngine(local, host, may_use_cpu=True).predict(*asked)
        np.testing.assert_array_equal(on_cpu.intensity, screen.predict(PYRENE, 1, "mlp").intensity)


@pytest.mark.lengthy
def test_a_read_only_install_and_home(tmp_path):
    needs_namespace("-m")
    (tmp_path / "home").mkdir()
    read_only = [f"mount --bind -o ro {folder} {folder}" for folder in (ROOT, tmp_path / "home")]
    job = f"{PAHSCREEN} run --max-hexagons 3 --workers 1 --out db"
    unset = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    done = subprocess.run(
        ["unshare", "-m", "sh", "-c", " && ".join([*read_only, job])],
        cwd=tmp_path,
        env=unset | {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert screen.open(tmp_path / "db").manifest.summary.n_molecules == 5
