"""Invented logs in the shapes of mini-swe-agent, SWE-agent, SWE-bench, ATIF and Harbor."""

from traces import write

PATCH = "diff --git a/cart.py b/cart.py\n-off\n+on\n"
SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


def completion(text, sent=100, made=10, **message):
    return {
        "model": "coder-1",
        "choices": [{"message": {"role": "assistant", "content": text} | message}],
        "usage": {"prompt_tokens": sent, "completion_tokens": made},
    }


def fenced(*commands, cost=0.01):
    text = "".join(f"Next.\n```bash\n{command}\n```\n" for command in commands) or "Hmm."
    extra = {"response": completion(text), "cost": cost}
    return {"role": "assistant", "content": text, "extra": extra}


def told(text, **extra):
    return {"role": "user", "content": text} | ({"extra": extra} if extra else {})


def mini(instance, turns=None, *, status="Submitted", patch=PATCH, model="acme/coder", **config):
    turns = [fenced(SUBMIT), told(patch)] if turns is None else turns
    stats = config.pop("stats", {})
    config["model"] = {"model_name": model} | config.pop("settings", {})
    return {
        "info": {
            "exit_status": status,
            "submission": patch,
            "model_stats": stats,
            "mini_version": "1.9.0",
            "config": config,
        },
        "messages": [{"role": "system", "content": "Use the shell."}, told("Mend it."), *turns],
        "trajectory_format": "mini-swe-agent-1",
        "instance_id": instance,
    }


def sweep(folder, *instances, model="acme/coder", patch=None):
    for instance in instances:
        document = mini(instance, model=model, patch=patch or f"{PATCH}+{folder.parts[-2:]}\n")
        write(folder / instance / f"{instance}.traj.json", document)
    predictions = {each: {"model_name_or_path": model, "model_patch": PATCH} for each in instances}
    write(folder / "preds.json", predictions)


def report(resolved, *, failing=(), broken=(), **flags):
    tests = {
        "FAIL_TO_PASS": {"success": ["test_on"], "failure": list(failing)},
        "PASS_TO_PASS": {"success": ["test_old"], "failure": list(broken)},
    }
    applied = {"patch_is_None": False, "patch_exists": True, "patch_successfully_applied": True}
    return applied | flags | {"resolved": resolved} | ({} if flags else {"tests_status": tests})


def results(resolved=(), unresolved=(), **lists):
    stated = {"resolved_ids": list(resolved), "unresolved_ids": list(unresolved)}
    return {"total_instances": 9, "empty_patch_ids": []} | stated | lists


def step(source, message="", *calls, tokens=None, **fields):
    """`calls` are pairs of a tool's name and its result, or the result's whole record."""
    made = {"source": source, "message": message}
    if calls:
        made["tool_calls"] = [
            {"tool_call_id": f"c{n}", "function_name": name, "arguments": {"n": n}}
            for n, (name, _) in enumerate(calls)
        ]
        answers = [each if isinstance(each, dict) else {"content": each} for _, each in calls]
        made["observation"] = {
            "results": [{"source_call_id": f"c{n}"} | each for n, each in enumerate(answers)]
        }
    if tokens:
        made["metrics"] = {"prompt_tokens": tokens, "completion_tokens": 10, "cost_usd": 0.01}
    return made | fields


def atif(*steps, name="lead", model="acme/coder", version="1.7", **fields):
    return {
        "schema_version": f"ATIF-v{version}",
        "session_id": "shared",
        "agent": {"name": name, "version": "1", "model_name": model},
        "steps": [{"step_id": n} | each for n, each in enumerate(steps, 1)],
    } | fields


def trial(job, name, rewards=None, *, error=None, model="coder", trajectory=True, **fields):
    task = name.partition("__")[0]
    agent = {"name": "lead", "model_name": f"acme/{model}"}
    config = {"task": {"path": f"tasks/{task}"}, "trial_name": name, "agent": agent}
    result = {
        "task_name": task,
        "trial_name": name,
        "source": "chores",
        "config": config,
        "agent_info": {"name": "lead", "model_info": {"name": model, "provider": "acme"}},
        "verifier_result": rewards and {"rewards": rewards},
        "exception_info": error and {"exception_type": error, "exception_message": "It broke."},
    }
    write(job / name / "config.json", config)
    write(job / name / "result.json", result | fields)
    if trajectory:
        steps = step("user", "Do it."), step("agent", "Done.", ("bash", "ok"), tokens=100)
        write(job / name / "agent" / "trajectory.json", atif(*steps))
    return job / name
