"""Run architectures on tasks, many times each, and write a trace of every trial."""

from tracekit.runner._architectures import (
    debate_critic,
    peer_to_peer,
    single_agent,
    supervisor_worker,
)
from tracekit.runner._faults import Fault, FaultRates
from tracekit.runner._models import Model, OpenAIModel, Reply, ToolRequest
from tracekit.runner._parts import Agent, Grade, Task, Tool
from tracekit.runner._sweep import SweepResult, sweep
from tracekit.runner._trial import Architecture, Trial
from tracekit.runner._trial_run import TrialResult

__all__ = [
    "Agent",
    "Architecture",
    "Fault",
    "FaultRates",
    "Grade",
    "Model",
    "OpenAIModel",
    "Reply",
    "SweepResult",
    "Task",
    "Tool",
    "ToolRequest",
    "Trial",
    "TrialResult",
    "debate_critic",
    "peer_to_peer",
    "single_agent",
    "supervisor_worker",
    "sweep",
]
