"""The S3 lock, against moto's server on loopback."""

import uuid

import boto3
import pytest
import s3fs
from moto.server import ThreadedMotoServer

from jobs.screening import job_context, job_manifest
from schemas.errors import InputError
from schemas.job import load_job
from screen.database import lock
from screen.database.folder import Folder
from screen.database.writer import claim

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(scope="module")
def server():
    running = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    running.start()
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{running.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        boto3.client("s3").create_bucket(Bucket="bucket")
        yield
    s3fs.S3FileSystem.clear_instance_cache()
    running.stop()


@pytest.fixture
def folder(server, monkeypatch):
    monkeypatch.setattr(lock, "_HEARTBEAT_SECONDS", 0.05)
    return Folder.at(f"s3://bucket/{uuid.uuid4().hex}")


def test_of_two_writers_that_saw_the_same_file_one_wins(folder):
    first = folder.write_if_unchanged("a", b"1", None)
    assert folder.write_if_unchanged("a", b"2", None) is None
    assert folder.write_if_unchanged("a", b"3", first) == folder.version("a")
    assert folder.write_if_unchanged("a", b"4", first) is None
    assert folder.read("a") == b"3"


def test_a_living_holder_keeps_its_lock(folder, monkeypatch):
    monkeypatch.setattr(lock, "_MISSED_BEATS", 200)
    with lock.exclusive(folder), pytest.raises(InputError, match="another job is writing"):
        lock.exclusive(folder).__enter__()
    assert folder.entries() == []


def any_manifest():
    return job_manifest(job_context(load_job(None, max_hexagons=1, out="unused")))


def test_a_holder_that_was_paused_stops_and_touches_nothing(folder):
    manifest = any_manifest()
    # A lease that nobody renews is a job that is paused.
    paused = lock._Lease(folder)
    paused.take()
    with claim(folder, manifest) as successor:
        folder.write(".work/own", b"")
        with pytest.raises(lock.LockLostError):
            paused.release()
        assert {".lock", ".work/own", "manifest.json"} == set(folder.names())
        successor.finish()


def test_a_job_that_has_lost_its_lock_does_not_clean_up(folder):
    def lose_the_lock():
        with claim(folder, any_manifest()) as writer:
            folder.write(".lock", b"another job")
            folder.write(".work/of-the-other-job", b"")
            writer.finish()

    with pytest.raises(lock.LockLostError):
        lose_the_lock()
    assert {".lock", ".work/of-the-other-job", "manifest.json"} == set(folder.names())
