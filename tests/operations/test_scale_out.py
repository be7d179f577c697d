"""A web server and two workers that share nothing but PostgreSQL, Redis and an S3 bucket."""

import itertools
import json
import os
import shutil
import sys
from contextlib import ExitStack

import boto3
import numpy as np
import psycopg
import pytest

from seal_runner.adapters.huggingface import HuggingFaceClassifier
from tests.operations.test_faults import answer_next, open_queue, stored_tasks
from tests.support.live_site import LiveSite, job_processes
from tests.support.services import Postgres, Redis, postgres_programs, wait_until
from tests.support.tiny_models import WORDS, save_tiny_model


@pytest.fixture
def services():
    if not (postgres_programs() and shutil.which("redis-server")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("PostgreSQL and Redis are not installed.")
    from moto.server import ThreadedMotoServer

    with ExitStack() as stack:
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
        s3 = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        s3.start()
        stack.callback(s3.stop)
        endpoint = f"http://127.0.0.1:{s3.get_host_and_port()[1]}"
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        boto3.client("s3", "us-east-1", endpoint_url=endpoint, **keys).create_bucket(Bucket="seal")
        variables = {
            "DATABASE_URL": postgres.url,
            "CELERY_BROKER_URL": redis.url,
            "SEAL_STORAGE": "s3://seal/files",
            "SEAL_JOB_TIMEOUT": "12",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            **{name.upper(): value for name, value in keys.items()},
        }
        yield postgres, redis, variables


@pytest.mark.models
@pytest.mark.skipif(sys.platform != "linux", reason="It reads the workers' memory maps.")
@pytest.mark.long
def test_two_workers_share_a_model_run_and_outlast_their_services(services, tmp_path):
    postgres, redis, variables = services
    model = save_tiny_model(tmp_path / "model")
    texts = [" ".join(words) for words in itertools.islice(itertools.product(WORDS[5:], repeat=4), 13_000)]
    with LiveSite(tmp_path / "web", **variables) as site:
        site.serve("web")
        api = site.admin()
        workers = [
            site.start("worker", "--lane", "files", "--lane", "long", home=tmp_path / "first"),
            site.start("worker", "--lane", "long", home=tmp_path / "second"),
        ]
        project, queue = open_queue(api, tmp_path, rows=20)
        api.cancel_jobs(project)
        acknowledged = [answer_next(api, queue)]

        postgres.crash()
        refused = answer_next(api, queue)
        assert (refused.status_code, "database did not answer" in refused.text) == (503, True)
        assert api.send("GET", f"{site.address}/readyz").status_code == 503
        assert api.send("GET", f"{site.address}/healthz").status_code == 200
        postgres.start()
        acknowledged.append(answer_next(api, queue))
        assert stored_tasks(api, queue) == acknowledged

        # The job's message is never delivered, and Redis comes back empty.
        redis.crash()
        (tmp_path / "texts.csv").write_text("\n".join(["text", *texts]))
        upload = api.upload(project, tmp_path / "texts.csv")
        redis.start()
        assert api.wait(upload["job"])["state"] == "done"
        api.cancel_jobs(project)

        run = api("POST", f"datasets/{upload['id']}/runs/", {"model": model})

        def has_loaded_torch(worker):
            return any("libtorch" in each.path for job in job_processes(worker, "long") for each in job.memory_maps())

        wait_until(lambda: all(map(has_loaded_torch, workers)), "both workers to take a shard")
        # In the middle of their shards, one worker is killed and the other loses the database.
        workers[1].kill()
        postgres.crash()
        postgres.start()
        assert api.wait(run["job"])["state"] == "done"
        api.cancel_jobs(project)
        with psycopg.connect(postgres.url) as database:
            shards = database.execute("SELECT state FROM jobs_job WHERE parent_id = %s", [run["job"]]).fetchall()
        assert shards == [("done",)] * 4

        shared = api.all(f"runs/{run['id']}/predictions/?page_size=2000")
        alone = HuggingFaceClassifier(model).scores(texts)
        assert np.allclose([row["scores"]["positive"] for row in shared], [row["POSITIVE"] for row in alone], atol=1e-5)
        assert json.loads(site.run("doctor", "--json"))["healthy"]
        assert not list(tmp_path.glob("*/files"))
