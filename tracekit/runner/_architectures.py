"""The four ways to arrange agents. Each takes any agents and any task."""

import itertools
from collections.abc import Iterable

from tracekit.runner._parts import Agent
from tracekit.runner._trial import Architecture, Trial
from tracekit.supervision import RoutingTable


def single_agent(agent: Agent, *, name: str = "single_agent") -> Architecture:
    """One ReAct loop."""
    return Architecture(name, lambda trial: trial.run_agent(agent, trial.task.prompt))


def supervisor_worker(
    supervisor: Agent, workers: Iterable[Agent], *, name: str = "supervisor_worker"
) -> Architecture:
    """A supervisor with one delegation tool for each of the `workers` that is in its scope."""
    return Architecture(
        name,
        lambda trial: trial.run_agent(supervisor, trial.task.prompt, supervisor=True),
        RoutingTable(workers),
    )


def peer_to_peer(first: Agent, *others: Agent, name: str = "peer_to_peer") -> Architecture:
    """A chain: each agent gets the task and the final message of the agent before it."""

    def run(trial: Trial) -> str:
        message = trial.run_agent(first, trial.task.prompt)
        for sender, receiver in itertools.pairwise((first, *others)):
            with trial.recorder.handoff(sender.name, receiver.name, message):
                prompt = f"{trial.task.prompt}\n\nMessage from {sender.name}:\n{message}"
                message = trial.run_agent(receiver, prompt)
        return message

    return Architecture(name, run)


def debate_critic(
    proposer: Agent, critic: Agent, reviser: Agent, *, name: str = "debate_critic"
) -> Architecture:
    """A draft, a critique of it and of the tool calls behind it, and a revision."""

    def run(trial: Trial) -> str:
        draft = trial.run_agent(proposer, trial.task.prompt)
        brief = f"{trial.task.prompt}\n\nDraft answer:\n{draft}"
        calls = "\n".join(trial.tool_log) or "(none)"
        critique = trial.run_agent(critic, f"{brief}\n\nTool calls made:\n{calls}")
        trial.recorder.review(critique)
        with trial.recorder.revision(critique) as revision:
            revision.output = answer = trial.run_agent(reviser, f"{brief}\n\nCritique:\n{critique}")
        return answer

    return Architecture(name, run)
