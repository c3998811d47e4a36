"""tau2-bench's results: one file of simulations, or a results.json with a folder of them."""

from collections.abc import Iterator

from tracekit.formats import Check, ExpectedAction, Format, Log, Run, RunBuilder, Usage, side_name
from tracekit.formats._readers.tau2.messages import is_solo, read_messages
from tracekit.formats.fields import Record, is_full_reward, objects, parse_score, section

_LIMITS = ("max_steps", "too_many_errors", "timeout", "context_window_exceeded")
# A user_error is the simulated user's.
_FAULTS = ("infrastructure_error", "unexpected_error", "user_error")
_ENDS = ("user_stop", "agent_stop", "agent_error")
_KINDS = {
    "DB": "state",
    "ENV_ASSERTION": "assertion",
    "NL_ASSERTION": "assertion",
    "ACTION": "action",
    "COMMUNICATE": "output",
}
_CHANGES: dict[str | None, bool] = {"write": True, "read": False, "think": False}
_UUID_LENGTH = 36


def _is_results(record: Record) -> bool:
    return isinstance(record.get("info"), dict) and "agent_info" in record["info"]


def _is_simulation(record: Record) -> bool:
    return {"id", "task_id", "termination_reason", "reward_info"} <= record.keys()


def _holds_simulations(record: Record) -> bool:
    return _is_results(record) or any(map(_is_simulation, objects(record.get("simulations"))[:1]))


def _read(log: Log, runs: RunBuilder) -> None:
    if _holds_simulations(log.first):
        # With the keys in another order, these may come after a huge list of simulations.
        results = log.first if {"info", "tasks"} <= log.first.keys() else log.outline()
        sweep, simulations = _Sweep(results), log.items("simulations")
    else:
        above = log.neighbour("../results.json")
        sweep = log.once(("tau2", log.path.parent), lambda: _Sweep(above.first if above else {}))
        simulations = log.records()
    read_any = False
    for simulation in simulations:
        read_any = True
        with log.guard():
            sweep.read(simulation, runs)
    if not read_any and log.is_whole and _is_results(log.first):
        beside = ". Ingest its folder, which has them" if log.neighbour("simulations") else ""
        log.skip(f"holds the settings of a tau2-bench run, and no simulations{beside}")


class _Sweep:
    """What the simulations of one results file share."""

    def __init__(self, results: Record) -> None:
        info = results["info"] if _is_results(results) else {}
        agent, voice = info.get("agent_info") or {}, info.get("audio_native_config") or {}
        self._model = voice.get("model") or agent.get("llm")
        self._user_model = (info.get("user_info") or {}).get("llm")
        self._domain = (info.get("environment_info") or {}).get("domain_name")
        self._tasks = {
            str(task["id"]): task for task in objects(results.get("tasks")) if "id" in task
        }
        self._agent = agent.get("implementation")
        settings = {"retrieval": info.get("retrieval_config"), **section(agent, "llm_args")}
        # The defaults go unsaid.
        settings["temperature"] = settings.get("temperature") or None
        special = None if self._agent == "llm_agent" else self._agent
        self._side = side_name(self._model, special, settings)

    def read(self, simulation: Record, runs: RunBuilder) -> None:
        name, task_id, trial = simulation["id"], str(simulation["task_id"]), simulation.get("trial")
        # A converter may number its simulations from 0 in every file.
        place = [name, task_id, trial, simulation.get("start_time"), self._domain, self._side]
        with runs.run(
            identity=name if len(str(name)) == _UUID_LENGTH else place,
            task=task_id,
            trial=trial,
            architecture=self._side,
            model=self._model,
            dataset=self._domain,
            labels={"agent": self._agent, "user_model": self._user_model},
        ) as run:
            task = self._tasks.get(task_id, {})
            run.started_at, run.ended_at = simulation.get("start_time"), simulation.get("end_time")
            read_messages(simulation, task, run, self._user_model)
            if simulation.get("agent_cost") is not None:
                run.totals(Usage(cost_usd=simulation["agent_cost"]))
            reward = simulation.get("reward_info") or {}
            # A run that broke off early has no user either.
            alone = "solo" in str(self._agent) or (is_solo(simulation) and _has_acted(simulation))
            _refer(run, reward, task.get("evaluation_criteria"), alone=alone)
            _end(run, simulation, reward, alone=alone)


def _has_acted(simulation: Record) -> bool:
    return any(message.get("tool_calls") for message in objects(simulation.get("messages")))


def _end(run: Run, simulation: Record, reward: Record, *, alone: bool) -> None:
    why = simulation.get("termination_reason")
    if why in _LIMITS:
        run.cut_off(why)
    elif why in _FAULTS:
        cause = (simulation.get("info") or {}).get("error")
        run.fault(f"{why}: {cause}" if cause else why)
    elif why not in _ENDS:
        run.unread(f"the termination_reason {why}")
    if (score := parse_score(reward.get("reward"))) is not None:
        passed = is_full_reward(score)
        run.grade(
            passed,
            score=score,
            scorer="reward",
            reason=(reward.get("info") or {}).get("note"),
            checks=_checks(reward, alone),
            decides=passed or why not in _FAULTS,
        )


def _refer(run: Run, reward: Record, criteria: Record | None, *, alone: bool) -> None:
    """The run's own checks come first: a converted file may list other tasks under its ids."""
    checked = reward.get("action_checks")
    if checked is not None or "action" in (reward.get("info") or {}):
        actions = [
            _action(check["action"], check.get("tool_type"), alone) for check in checked or []
        ]
        outputs = [check["info"] for check in reward.get("communicate_checks") or []]
    elif criteria:
        actions = [_action(action, None, alone) for action in criteria.get("actions") or []]
        outputs = criteria.get("communicate_info") or []
    else:
        return
    basis = reward.get("reward_basis") or (criteria or {}).get("reward_basis") or []
    kinds = list(dict.fromkeys(_KINDS[each] for each in basis if each in _KINDS))
    run.reference(actions=actions, outputs=outputs, basis=kinds or None)


def _action(action: Record, tool_type: str | None, alone: bool) -> ExpectedAction:
    return ExpectedAction(
        action["name"],
        action.get("arguments"),
        compare=action.get("compare_args"),
        by="user" if action.get("requestor") == "user" and not alone else "agent",
        changes=_CHANGES.get(tool_type),
    )


def _checks(reward: Record, alone: bool) -> Iterator[Check]:
    basis = reward.get("reward_basis") or _KINDS
    if state := reward.get("db_check"):
        yield Check("state", "database", state["db_match"], counts="DB" in basis)
    for check in reward.get("env_assertions") or []:
        assertion = check["env_assertion"]
        yield Check(
            "assertion",
            assertion["func_name"],
            check["met"],
            reason=assertion.get("message"),
            arguments=assertion.get("arguments"),
            counts="ENV_ASSERTION" in basis,
        )
    for check in reward.get("action_checks") or []:
        action = _action(check["action"], None, alone)
        yield Check(
            "action",
            action.tool,
            check["action_match"],
            arguments=action.arguments,
            by=action.by,
            counts="ACTION" in basis,
        )
    for check in reward.get("communicate_checks") or []:
        reason = check.get("justification")
        yield Check("output", check["info"], check["met"], reason, counts="COMMUNICATE" in basis)
    for check in reward.get("nl_assertions") or []:
        reason, counts = check.get("justification"), "NL_ASSERTION" in basis
        yield Check("assertion", check["nl_assertion"], check["met"], reason, counts=counts)


FORMAT = Format(
    "tau2",
    "tau2-bench results, as one file or as a folder",
    lambda log: _holds_simulations(log.first) or _is_simulation(log.first),
    _read,
)
