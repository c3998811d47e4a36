import json

from shared_store import ingested
from traces import rows

ABOUT = {"run_id": "may", "agent_name": "terminus-2", "model_name": "m", "n_concurrent_trials": 4}
ABOUT |= {"dataset_name": "core", "agent_kwargs": {"temperature": 0}}


def trial(task, resolved=False, mode="unset", **more):
    tests = {"test_built": "passed", "test_runs - Assertion": "passed" if resolved else "failed"}
    return {
        "id": f"id-{task}",
        "trial_name": f"{task}.2-of-3.may",
        "task_id": task,
        "instruction": f"Do {task}.",
        "is_resolved": resolved,
        "failure_mode": mode,
        "parser_results": None if resolved is None else tests,
        "total_input_tokens": 0,
        "total_output_tokens": 0,
    } | more


def results(trials):
    return {"results": trials, "n_resolved": 0, "n_unresolved": len(trials)}


def run_folder(result, own_files):
    folder = f"{result['task_id']}/{result['trial_name']}"
    files = {"results.json": results([result]), "run_metadata.json": ABOUT, "run.log": "Started."}
    files |= {f"{folder}/{name}": each for name, each in own_files.items()}
    return {n: each if isinstance(each, str) else json.dumps(each) for n, each in files.items()}


ALONE = [
    trial("a-late-pass", True, "agent_timeout", total_input_tokens=90, total_output_tokens=9),
    trial("b-fail"),
    trial("c-late", None, "agent_timeout"),
    trial("d-no-tests", None, "parse_error"),
    trial("e-not-installed", False, "agent_installation_failed"),
]


@ingested({"results.json": json.dumps(results(ALONE))})
def test_results_alone_are_runs_whose_calls_are_unknown(store):
    query = "select outcome, cause, tokens from runs left join failures using (run_id)"
    assert rows(store, f"{query} order by runs.task") == [
        ("pass", None, 99),
        ("fail", "failed_check", None),
        ("fail", "cut_off", None),
        ("incomplete", "harness_error", None),
        ("incomplete", "harness_error", None),
    ]
    query = "select distinct architecture, trial, llm_calls, tool_calls, delegations from runs"
    assert rows(store, query) == [("may", 2, None, None, None)]


def episodes():
    usage = {"choices": [], "usage": {"prompt_tokens": 50, "completion_tokens": 5}}
    replies = (
        json.dumps({"commands": [{"keystrokes": "make\n"}]}),
        "<response><commands><keystrokes duration='1'>ls\n</keystrokes></commands></response>",
    )
    files = {"results.json": trial("terminus", total_input_tokens=77, total_output_tokens=7)}
    for folder, prompt, reply in zip((2, 10), ("Do it.", "make: no rule"), replies, strict=True):
        files[f"agent-logs/episode-{folder}/prompt.txt"] = prompt
        files[f"agent-logs/episode-{folder}/response.txt"] = reply
        debug = {"messages": [{"role": "assistant", "content": "Hm."}]}
        files[f"agent-logs/episode-{folder}/debug.json"] = debug | {
            "original_response": json.dumps(usage)
        }
    return run_folder(files["results.json"], files | {"panes/post-test.txt": "1 failed"})


@ingested(episodes())
def test_a_trial_is_one_run_with_its_episodes_and_what_the_tests_printed(store):
    query = "select architecture, dataset, prompt, llm_calls, input_tokens from runs"
    assert rows(store, query) == [("m (terminus-2, temperature=0)", "core", "Do terminus.", 2, 100)]
    assert rows(
        store, "select arguments ->> 'keystrokes', result from tool_calls order by seq"
    ) == [
        ("make\n", '"make: no rule"'),
        ("ls\n", None),
    ]
    assert rows(store, "select payload ->> 'output' from events where event_type = 'grade'") == [
        ("1 failed",)
    ]
    assert rows(store, "select subject from failures") == [("test_runs",)]


def with_own_log(task):
    talk = [{"role": "user", "content": task}, {"role": "assistant", "content": "Done."}]
    return run_folder(trial(task), {"results.json": trial(task), "agent-logs/talk.json": talk})


@ingested(with_own_log("own-log"))
def test_an_agents_own_log_is_read_into_its_trial(store):
    assert rows(store, "select task, llm_calls, outcome from runs") == [("own-log", 1, "fail")]


@ingested({"results.json": json.dumps(results([trial("later")]))})
def test_a_folder_that_arrives_later_fills_in_the_same_run(store, tmp_path):
    for name, text in with_own_log("later").items():
        (tmp_path / "run" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "run" / name).write_text(text)

    store.ingest(tmp_path / "run")

    assert rows(store, "select model, llm_calls, outcome from runs") == [("m", 1, "fail")]
    assert rows(store, "from warnings") == []
