"""Pieces of the logs of coding agents, written after their producers' types."""

import json

MODEL = "claude-sonnet-4-5"


def iso(second):
    return f"2026-03-01T10:{second // 60:02}:{second % 60:02}.000Z"


def ms(second):
    return 1_772_359_200_000 + second * 1000


def pi_header(name, second=0, **more):
    return {
        "type": "session",
        "version": 3,
        "id": name,
        "timestamp": iso(second),
        "cwd": "/w",
    } | more


def pi_message(second, role, **fields):
    message = {"role": role, "timestamp": ms(second - 1)} | fields
    return {"type": "message", "id": f"e{second}", "timestamp": iso(second), "message": message}


def pi_reply(second, text="So.", **tools):
    calls = [
        {"type": "toolCall", "id": f"c{second}", "name": name, "arguments": arguments}
        for name, arguments in tools.items()
    ]
    usage = {"input": 10, "output": 5, "cacheRead": 80, "cacheWrite": 10, "totalTokens": 105}
    content = [{"type": "text", "text": text}, *calls]
    usage["cost"] = {"total": 0.25}
    return pi_message(second, "assistant", content=content, model=MODEL, usage=usage)


def copilot(kind, agent=None, **data):
    event = {"type": kind, "data": data, "id": kind, "timestamp": iso(1)}
    return event | ({"agentId": agent} if agent else {})


def copilot_start(name):
    return copilot("session.start", sessionId=name, context={"cwd": "/w"}, selectedModel=MODEL)


def copilot_reply(name, output, agent=None, **tools):
    asks = [{"toolCallId": name, "name": tool, "arguments": given} for tool, given in tools.items()]
    said = {"messageId": name, "content": name, "toolRequests": asks, "outputTokens": output}
    return copilot("assistant.message", agent, **said)


def copilot_end(calls, sent, output):
    usage = {"inputTokens": sent, "outputTokens": output, "cacheReadTokens": sent // 2}
    metrics = {MODEL: {"requests": {"count": calls, "cost": 3}, "usage": usage}}
    return copilot("session.shutdown", modelMetrics=metrics)


def gemini_header(name, **more):
    return {"sessionId": name, "projectHash": "ab", "startTime": iso(0)} | more


def gemini_says(kind, content, second=0):
    return {"id": f"{kind}{second}", "timestamp": iso(second), "type": kind, "content": content}


def gemini_reply(name, second, *calls):
    tokens = {"input": 100, "output": 5, "cached": 40, "thoughts": 3, "tool": 0, "total": 108}
    said = gemini_says("gemini", name, second) | {"id": name, "toolCalls": list(calls)}
    return said | {"tokens": tokens, "model": "gemini-2.5-pro"}


def gemini_call(name, tool, status="success", output="ok", **arguments):
    response = {"output" if status == "success" else "error": output}
    result = [{"functionResponse": {"id": name, "name": tool, "response": response}}]
    return {"id": name, "name": tool, "args": arguments, "status": status, "result": result}


def opencode_session(name, *messages, second=0, **info):
    about = {"id": name, "directory": "/w", "time": {"created": ms(second)}}
    return {"info": about | info, "messages": list(messages)}


def opencode_prompt(*parts):
    info = {"id": "msg_0", "role": "user", "time": {"created": ms(0)}}
    return {"info": info, "parts": [{"id": "prt_0", "type": "text", "text": "Go."}, *parts]}


def opencode_reply(name, second, *parts, provider="anthropic", error=None, **counts):
    tokens = {"input": 10, "output": 5, "reasoning": 2, "cache": {"read": 80, "write": 10}} | counts
    counted = {"tokens": tokens, "cost": 0.25}
    info = {"id": f"msg_{name}", "role": "assistant", "modelID": MODEL, "providerID": provider}
    info["time"] = {"created": ms(second), "completed": ms(second + 3)}
    if error:
        return {"info": info | {"error": error}, "parts": []}
    text = {"type": "text", "text": name, "time": {"end": ms(second + 1)}}
    parts = [{"type": "step-start"}, text, *parts, {"type": "step-finish"} | counted]
    named = [
        part | {"id": f"prt_{name}{n}", "messageID": info["id"]} for n, part in enumerate(parts)
    ]
    return {"info": info | counted, "parts": named}


def opencode_tool(name, tool, second, given=None, **state):
    times = {"start": ms(second + 1), "end": ms(second + 3)}
    done = {
        "status": "completed",
        "input": given or {"command": "ls"},
        "output": "ok",
        "time": times,
    }
    return {"type": "tool", "callID": name, "tool": tool, "state": done | state}


def texts(role, *words):
    return {"role": role, "content": [{"type": "text", "text": each} for each in words]}


CLINE_TASK = texts(
    "user", "<task>\nGo.\n</task>", "<environment_details>\n# Current Working Directory (/w) Files"
)


def cline_reply(name, tool, **given):
    return {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": name, "name": tool, "input": given}],
        "modelInfo": {"modelId": MODEL, "providerId": "anthropic"},
        "metrics": {"tokens": {"prompt": 10, "completion": 5, "cached": 90}},
    }


def cline_request(second, place, **more):
    used = {"tokensIn": 10, "tokensOut": 5, "cacheReads": 80, "cacheWrites": 10, "cost": 0.25}
    shown = {"ts": ms(second), "type": "say", "say": "api_req_started"}
    return shown | {"text": json.dumps(more or used), "conversationHistoryIndex": place - 2}


def exec_start(name):
    return {"type": "thread.started", "thread_id": name}


def exec_item(name, kind, stage="completed", **fields):
    return {"type": f"item.{stage}", "item": {"id": name, "type": kind} | fields}


def exec_command(name, command, **fields):
    done = {"command": command, "aggregated_output": "ok", "exit_code": 0, "status": "completed"}
    return exec_item(name, "command_execution", **done | fields)


def exec_end(sent, output):
    usage = {"input_tokens": sent, "cached_input_tokens": sent // 2, "output_tokens": output}
    return {"type": "turn.completed", "usage": usage}


def hands(number, action, source="agent", **given):
    return {
        "id": number,
        "timestamp": iso(number),
        "source": source,
        "action": action,
        "args": given,
    }


def hands_prompt(text, day=1):
    return hands(0, "message", "user", content=text) | {"timestamp": f"2026-02-{day:02}T10:00:00"}


def hands_call(number, *commands, response=None):
    calls = [
        {
            "id": each,
            "function": {"name": "execute_bash", "arguments": json.dumps({"command": each})},
        }
        for each in commands
    ]
    reply = {
        "id": response or f"r{number}",
        "model": MODEL,
        "choices": [{"message": {"role": "assistant", "content": "So.", "tool_calls": calls}}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 105},
    }
    about = {"function_name": "execute_bash", "tool_call_id": commands[0], "model_response": reply}
    return hands(number, "run", command=commands[0]) | {"tool_call_metadata": about}


def hands_sees(number, cause, kind="run", content="ok", **extras):
    seen = {"id": number, "timestamp": iso(number), "source": "agent", "cause": cause}
    return seen | {"observation": kind, "content": content, "extras": extras}


def hands_metrics(*responses):
    each = {"model": MODEL, "prompt_tokens": 100, "completion_tokens": 5, "cache_read_tokens": 40}
    return {
        "accumulated_cost": 0.25 * len(responses),
        "accumulated_token_usage": {key: each[key] * len(responses) for key in list(each)[1:]},
        "costs": [{"cost": 0.25} for _ in responses],
        "token_usages": [each | {"response_id": name} for name in responses],
        "response_latencies": [{"latency": 0.5, "response_id": name} for name in responses],
    }


def sdk(number, kind, source="agent", **fields):
    return {"id": f"e{number}", "timestamp": iso(number), "source": source, "kind": kind} | fields


def sdk_call(number, response, command):
    action = {"command": command, "kind": "TerminalAction"}
    named = {"tool_name": "terminal", "tool_call_id": command, "llm_response_id": response}
    return sdk(number, "ActionEvent", action=action, thought=[], **named)
