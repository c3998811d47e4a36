"""The `run` command."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tracekit._cli.waiting import INTERRUPTED, progress
from tracekit._rendering.figures import plural
from tracekit._rendering.formats import one_line
from tracekit.errors import TracekitError

if TYPE_CHECKING:
    from tracekit.runner import TrialResult

_SHOWN_ENDINGS = 5


def _option(help_text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help_text, **settings)


def _rate(what: str) -> Any:
    return _option(f"Chance that {what}.", metavar="RATE")


def run(
    architecture: Annotated[
        list[str] | None,
        _option(
            "single_agent, supervisor_worker, peer_to_peer, debate_critic or delegation_tree. "
            "Repeat it or use commas. Default: the first four.",
            "--architecture",
            "-a",
        ),
    ] = None,
    task: Annotated[
        list[str] | None,
        _option(
            "task_01 or task_02; for delegation_tree, extract_clean or extract_unreadable. "
            "Default: both.",
            "--task",
            "-t",
        ),
    ] = None,
    trials: Annotated[int, _option("Runs of each architecture on each task.", min=1)] = 3,
    seed: Annotated[int, _option("Seed of the simulation.")] = 0,
    out: Annotated[Path, _option("Folder for the traces.")] = Path("traces"),
    concurrency: Annotated[int, _option("Trials that run at once.", min=1)] = 4,
    pool: Annotated[int | None, _option("Tokens that all agents of a run share.", min=0)] = None,
    max_depth: Annotated[
        int | None, _option("Deepest delegation; the first agent is 0.", min=0)
    ] = None,
    max_steps: Annotated[int, _option("Model calls for each agent.", min=1)] = 8,
    omit_rate: Annotated[float | None, _rate("a summary leaves out a field (0.15)")] = None,
    false_claim_rate: Annotated[float | None, _rate("an update is claimed, not made (0.1)")] = None,
    provider_error_rate: Annotated[float | None, _rate("a model call fails (0.01)")] = None,
    tool_error_rate: Annotated[float | None, _rate("a tool call fails (0.1)")] = None,
    model: Annotated[str, _option("A model's name on the server at --base-url.")] = "simulated",
    base_url: Annotated[str | None, _option("An OpenAI-compatible server.")] = None,
    api_key_env: Annotated[
        str, _option("Environment variable that holds the key.")
    ] = "OPENAI_API_KEY",
    max_tokens: Annotated[int, _option("Output cap for each call.", min=1)] = 1024,
) -> None:
    """Run agent architectures on tasks, and write a trace of each trial.

    The model is simulated unless you name a real one. Ctrl-C keeps the finished trials.

    \b
    Examples:
      tracekit run --trials 20 --out traces
      tracekit run -a supervisor_worker -t task_02 --omit-rate 0.5
      tracekit run -a delegation_tree -t extract_clean --trials 1 --pool 20000
      tracekit run --model llama3.2 --base-url http://127.0.0.1:11434/v1
    """
    from tracekit.runner import FaultRates, OpenAIModel, sweep

    if (model == "simulated") != (base_url is None):
        raise TracekitError(
            "A real model needs both --model and --base-url, "
            "as in --model llama3.2 --base-url http://127.0.0.1:11434/v1."
        )
    real_model = None
    if base_url is not None:
        real_model = OpenAIModel(model, base_url, api_key_env=api_key_env, max_tokens=max_tokens)
    rates = {
        "omitted_field": omit_rate,
        "false_claim": false_claim_rate,
        "provider_error": provider_error_rate,
        "tool_error": tool_error_rate,
    }
    chosen_rates = {kind: rate for kind, rate in rates.items() if rate is not None}
    try:
        with progress("trials") as advance:
            result = sweep(
                out,
                _split(architecture),
                _split(task),
                trials=trials,
                seed=seed,
                model=real_model,
                faults=FaultRates(**chosen_rates) if chosen_rates else None,
                pool_tokens=pool,
                max_depth=max_depth,
                max_steps=max_steps,
                concurrency=concurrency,
                on_trial=lambda _, planned: advance(planned),
            )
    except KeyboardInterrupt:
        # A second Ctrl-C. Every event is on disk, and a normal exit would wait for open requests.
        os._exit(INTERRUPTED)
    typer.echo(_summary(result.trials, model, out))
    if result.stopped_by:
        typer.echo(f"The sweep was {result.stopped_by.reason}; finished trials are kept.", err=True)
        raise typer.Exit(INTERRUPTED)
    if real_model and not any(trial.grade for trial in result.trials):
        raise TracekitError(
            "Every trial ended in a provider error. Check that the server at --base-url is up, "
            f"that it has the model {model}, and that {api_key_env} holds its key."
        )
    typer.echo(f"Next: tracekit report {shlex.quote(str(out))}", err=True)


def _split(values: list[str] | None) -> list[str]:
    return [name.strip() for value in values or () for name in value.split(",")]


def _summary(trials: Sequence["TrialResult"], model: str, out: Path) -> str:
    models = sorted({"simulated" if trial.simulated else model for trial in trials})
    passed = Counter(trial.grade and trial.grade.passed for trial in trials)
    runs = plural(len(trials), f"{' and '.join(models)} run".lstrip())
    lines = [
        f"{runs} in {out}: "
        f"{passed[True]:,} passed, {passed[False]:,} failed, {passed[None]:,} incomplete."
    ]
    if reused := sum(trial.reused for trial in trials):
        lines.append(f"  {reused:,} there already, from a sweep with these settings and this seed")
    endings = Counter(one_line(str(trial.error), 200) for trial in trials if trial.error)
    lines += [
        f"  {count:,} ended early: {why}" for why, count in endings.most_common(_SHOWN_ENDINGS)
    ]
    return "\n".join(lines)
