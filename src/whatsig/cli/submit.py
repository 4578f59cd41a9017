"""`whatsig submit`."""

import os
import sys
from pathlib import Path
from typing import Literal

import click

from whatsig.cli.stage import params_option, profile_option, read_params
from whatsig.errors import WhatsigError


@click.command()
@click.option(
    "--host",
    envvar="KF_PIPELINES_ENDPOINT",
    show_envvar=True,
    help="Kubeflow, instead of cluster.host.",
)
@click.option("--wait", is_flag=True, help="Wait, and fail if the run does.")
@click.option("--cron", help="Schedule it instead, as in '0 2 * * *'.")
@click.option("--local", is_flag=True, help="Run it here, in Docker or podman.")
@click.option("--compile", "compile_to", type=Path, metavar="FILE", help="Only write the DAG.")
@click.option("--track", type=click.Choice(["modes", "iq"]), help="Only this track.")
@click.option(
    "--start-from",
    multiple=True,
    metavar="STAGE",
    help="Take modes-ingest's or iq-ingest's output from DVC.",
)
@click.option("--rev", help="Take DVC's data as it was at this Git revision.")
@click.option("--cache/--no-cache", default=True, help="Reuse the results of identical tasks.")
@profile_option
@params_option
def submit(
    host: str | None,
    wait: bool,
    cron: str | None,
    local: bool,
    compile_to: Path | None,
    track: Literal["modes", "iq"] | None,
    start_from: tuple[str, ...],
    rev: str | None,
    cache: bool,
    profile: str | None,
    params: Path,
) -> None:
    """Run the pipeline on Kubeflow. A token, if it wants one, goes in KFP_TOKEN."""
    if sum(map(bool, (wait, cron is not None, local, compile_to))) > 1:
        raise WhatsigError("choose one of --wait, --cron, --local and --compile")

    settings, project = read_params(params), params.parent
    host = host or settings.cluster.host
    if not (host or local or compile_to):
        raise WhatsigError("say where to run: --host, cluster.host in params.yaml, or --local")

    from whatsig.cluster.dag import compile_dag
    from whatsig.cluster.kubeflow import Kubeflow
    from whatsig.cluster.local import run_local
    from whatsig.cluster.plan import TRACKS, make_plan

    plan = make_plan(
        project,
        settings,
        profile=profile,
        tracks=[track] if track else TRACKS,
        start_from=start_from,
        rev=rev,
        local=local,
        cache=cache and cron is None,  # From the cache, a scheduled run would never train.
    )
    if local:
        outcome = run_local(project, plan)
        print(*(f"Report: {folder}/report.html" for folder in outcome["results"]), sep="\n")
        print(*(f"Registered: {model}" for model in outcome["models"]), sep="\n")
        return
    run = None
    if compile_to:
        compile_dag(project, plan, compile_to)
    else:
        kubeflow = Kubeflow(str(host), os.environ.get("KFP_TOKEN", "").strip() or None)
        if cron is None:
            run = kubeflow.submit(project, plan)
            print(kubeflow.link(run), flush=True)
        else:
            print(kubeflow.link(kubeflow.schedule(project, plan, cron), recurring=True))
    if plan.unpinned:
        print(
            f"whatsig: not pushed, so named by tag and never cached: {', '.join(plan.unpinned)}; "
            "see `whatsig images --push`",
            file=sys.stderr,
        )
    if run and wait:
        kubeflow.wait(run)
        print("The run succeeded.")
