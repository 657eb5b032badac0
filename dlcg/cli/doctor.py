import sys
from contextlib import closing

import click

from dlcg.contest.contest import SHIPPED, Contest
from dlcg.datasets import stored_datasets
from dlcg.errors import JudgeFault
from dlcg.files import home
from dlcg.judging.machine import Machine
from dlcg.judging.selftest import try_machine
from dlcg.sandbox.sandbox import UNCONFINED, confinement
from dlcg.text import for_terminal


@click.command()
def doctor() -> None:
    """Try the sandbox, and list the devices and the data."""
    course = Contest.at(SHIPPED).course("practice")
    try:
        sandbox, findings = confinement(), {}
    except JudgeFault as fault:
        sandbox, findings = UNCONFINED, {str(fault): False}
    click.echo(f"Sandbox: {sandbox}")
    # Without a sandbox no entry runs here but the judge's own.
    with closing(Machine(course, "auto", trust=sandbox == UNCONFINED)) as machine:
        findings |= try_machine(machine)
        for finding, holds in findings.items():
            click.echo(f"  {'ok    ' if holds else 'FAILED'} {for_terminal(finding)}")
        fingerprint = machine.fingerprint
    click.echo(f"Device: {for_terminal(fingerprint.device)}, {fingerprint.cores} cores")
    if machine.choice.why_no_gpu:
        click.echo(f"  The GPU is not used. {for_terminal(machine.choice.why_no_gpu)}")
    click.echo("Versions: " + ", ".join(map(" ".join, fingerprint.versions.items())))
    click.echo(f"Data in {for_terminal(str(home()))}:")
    for name, state in stored_datasets().items():
        click.echo(f"  {name}: {for_terminal(state)}")
    sys.exit(0 if all(findings.values()) else JudgeFault.exit_status)
