"""The life of a worker process: confine itself, do one job, answer and exit."""

import gc
import importlib
import os
import traceback
import warnings
from collections.abc import Iterable
from typing import BinaryIO, NoReturn

import torch

from dlcg.blueprint.format import read_blueprint
from dlcg.blueprint.operators import find_operator
from dlcg.contest.verdicts import Refusal
from dlcg.protocol import jobs, wire
from dlcg.protocol.policy import Policy
from dlcg.worker.builder.build import build
from dlcg.worker.builder.imports import load_ahead
from dlcg.worker.confine import Confinement
from dlcg.worker.survey import survey
from dlcg.worker.training.devices import probe
from dlcg.worker.training.trainer import Report, plan_job, run_job

# Any other module costs an entry that imports it a new start.
_OFTEN_NEEDED = ("numpy.ctypeslib", "numpy.random", "encodings.utf_16")


def prepare(packages: Iterable[str]) -> None:
    """Load what a confined worker could no longer read."""
    warnings.simplefilter("ignore")
    # Threads would survive neither a fork nor the builder's sandbox.
    torch.set_num_threads(1)
    # torch reads the processor's features from files when it first needs them.
    torch.backends.cpu.get_cpu_capability()
    for package in (*_OFTEN_NEEDED, *packages):
        importlib.import_module(package)
    find_operator("add.Tensor")
    gc.freeze()
    gc.enable()


def work(incoming: BinaryIO, outgoing: BinaryIO) -> NoReturn:
    def send(reply: jobs.Reply, payload: bytes = b"") -> None:
        wire.send(outgoing, reply, payload)

    try:
        policy, _ = wire.receive(incoming, Policy)
        confinement = Confinement(policy)
        send(jobs.Ready(confinement.capped))
        job, blueprint = wire.receive(incoming, jobs.Job)
        if isinstance(job, jobs.BuildJob) and confinement.seal:
            load_ahead(job, lambda module: send(jobs.Needs(module)))
            confinement.seal()
        send(*_do(job, blueprint, send))
    except Refusal as refusal:
        send(jobs.Refused.of(refusal))
    except Exception:
        send(jobs.Fault(traceback.format_exc()))
    finally:
        # Straight out, so that an entry's exit handlers and finalisers never run.
        os._exit(0)


def _do(job: jobs.Job, blueprint: bytes, report: Report) -> tuple[jobs.Reply, bytes]:
    match job:
        case jobs.BuildJob():
            return build(job)
        case jobs.SurveyJob():
            return survey(job, read_blueprint(blueprint)), b""
        case jobs.PlanJob():
            return plan_job(job, read_blueprint(blueprint)), b""
        case jobs.TrainJob():
            return run_job(job, read_blueprint(blueprint), report)
        case jobs.ProbeJob():
            return probe(job.gpus), b""
