import sys
from contextlib import closing

import click

from dlcg.contest.rules import SHIPPED, load_rules
from dlcg.datasets import stored_datasets
from dlcg.errors import JudgeFault
from dlcg.files import home
from dlcg.judging.machine import Machine
from dlcg.judging.selftest import try_sandbox
from dlcg.report.text import for_terminal


@click.command()
def doctor() -> None:
    """Try the sandbox, and list the devices and the data."""
    rules = load_rules(str(SHIPPED / "practice.yaml"))
    try:
        with closing(Machine(rules, "auto", trust=False)) as machine:
            findings, platform = try_sandbox(machine), machine.platform
        click.echo(f"Sandbox: {platform.sandbox}")
    except JudgeFault as fault:
        findings = {str(fault): False}
        click.echo("Sandbox: none")
        # No entry runs here: this only asks torch about the devices.
        with closing(Machine(rules, "auto", trust=True)) as machine:
            platform = machine.platform
    for finding, holds in findings.items():
        click.echo(f"  {'ok    ' if holds else 'FAILED'} {for_terminal(finding)}")
    click.echo(f"Device: {platform.device}, {platform.cores} cores")
    click.echo("Versions: " + ", ".join(map(" ".join, platform.versions.items())))
    click.echo(f"Data in {for_terminal(str(home()))}:")
    for name, state in stored_datasets().items():
        click.echo(f"  {name}: {for_terminal(state)}")
    sys.exit(0 if all(findings.values()) else JudgeFault.exit_status)
