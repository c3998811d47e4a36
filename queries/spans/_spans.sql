-- What each span says by itself, in either convention.
-- Grain: one row per span.
create or replace view _spans as
with parts as materialized (
    select
        n, run_id, event_id, timestamp as started_at,
        unnest(from_json(payload, '{
            "name": "varchar", "status": "varchar", "status_message": "varchar",
            "end_time_ns": "ubigint", "remote_parent": "boolean", "scope": {"name": "varchar"},
            "attributes": "json", "resource": "json",
            "events": [{"name": "varchar", "attributes": {
                "content": "varchar", "message": "varchar",
                "exception.type": "varchar", "exception.message": "varchar",
                "gen_ai.input.messages": "varchar", "gen_ai.output.messages": "varchar"
            }}]
        }'))
    from _events
    where event_type = 'span'
),

attributed as materialized (
    select
        *,
        unnest(from_json(attributes, '{
            "gen_ai.operation.name": "varchar", "openinference.span.kind": "varchar",
            "gen_ai.agent.name": "varchar", "agent.name": "varchar", "graph.node.id": "varchar",
            "gen_ai.tool.name": "varchar", "tool.name": "varchar", "gen_ai.tool.status": "varchar",
            "gen_ai.response.model": "varchar", "gen_ai.request.model": "varchar",
            "llm.model_name": "varchar", "gen_ai.provider.name": "varchar",
            "gen_ai.system": "varchar", "llm.provider": "varchar", "llm.system": "varchar",
            "error.type": "varchar", "metadata": "varchar",
            "gen_ai.tool.call.arguments": "varchar", "gen_ai.tool.call.result": "varchar",
            "gen_ai.input.messages": "varchar", "gen_ai.output.messages": "varchar",
            "input.value": "varchar", "output.value": "varchar",
            "llm.output_messages.0.message.content": "varchar",
            "llm.output_messages.0.message.contents.0.message_content.text": "varchar",
            "llm.input_messages.0.message.role": "varchar", "gen_ai.completion.0.content": "varchar"
        }'))
    from parts
),

classified as materialized (
    select
        *,
        coalesce("gen_ai.tool.name", "tool.name") as tool_name,
        openai_agents_handoff_target(name, tool_name) as handoff_to,
        case
            when "gen_ai.operation.name" in ('chat', 'generate_content', 'text_completion') then 'llm'
            when "gen_ai.operation.name" = 'invoke_agent' then 'agent'
            when "gen_ai.operation.name" = 'execute_tool' then 'tool'
            when upper("openinference.span.kind") = 'TOOL' and handoff_to is not null then 'handoff'
            when upper("openinference.span.kind") in ('LLM', 'AGENT', 'TOOL')
                then lower("openinference.span.kind")
            -- Before the conventions had operation names, naming a model made a model call.
            when coalesce("gen_ai.operation.name", "openinference.span.kind") is null
                and "gen_ai.request.model" is not null and not contains(lower(name), 'embed')
                then 'llm'
            else 'other'
        end as kind,
        events_named(events, 'exception')[-1].attributes as exception,
        events_named(events, 'gen_ai.choice')[-1].attributes.message as choice,
        list_transform(events_named(events, 'gen_ai.client.inference.operation.details'),
            lambda event: event.attributes) as details,
        coalesce("gen_ai.input.messages", list_any_value(
            list_transform(details, lambda d: d."gen_ai.input.messages"))) as input_messages,
        coalesce("gen_ai.output.messages", list_any_value(
            list_transform(details, lambda d: d."gen_ai.output.messages"))) as output_messages,
        revealed("input.value") as input_value,
        revealed("output.value") as output_value
    from attributed
)

select
    n, run_id, event_id, started_at, parent_n, link, attributes, resource, handoff_to,
    make_timestamptz((end_time_ns // 1000)::bigint) as ended_at,
    parent_n is null and (link = 'ok' or coalesce(remote_parent, false)) as is_root,
    case
        when classified.kind = 'tool' and is_smolagents_answer(tool_name, scope.name) then 'other'
        when classified.kind = 'agent' and is_langgraph_model_step(metadata) then 'other'
        else classified.kind
    end as kind,
    classified.name as span_name,
    langchain_agent_name(metadata) as runs_in,
    case classified.kind
        when 'tool' then coalesce(tool_name, regexp_replace(classified.name, '^execute_tool ', ''))
        when 'agent' then coalesce("gen_ai.agent.name", "agent.name", "graph.node.id",
            nullif(regexp_extract(classified.name, '^invoke_agent (.+)', 1), ''),
            smolagents_agent_name(classified.name))
    end as name,
    "gen_ai.agent.name" as agent_name,
    coalesce("gen_ai.response.model", "llm.model_name", "gen_ai.request.model") as model,
    coalesce("gen_ai.provider.name", "llm.provider", "gen_ai.system", "llm.system") as provider,
    case when status = 'ERROR' or "error.type" is not null
        or strands_tool_failed("gen_ai.tool.status")
        or langchain_tool_message(output_value, 'status') = 'error'
    then coalesce(
        status_message,
        nullif(concat_ws(': ', exception."exception.type", exception."exception.message"), ''),
        "error.type", 'error')
    end as error,
    case classified.kind
        when 'tool' then coalesce(
            "gen_ai.tool.call.arguments", smolagents_input(input_value), input_value,
            events_named(events, 'gen_ai.tool.message')[1].attributes.content,
            try(input_messages ->> '$[0].parts[0].arguments'), pydantic_ai_input(attributes))
        else coalesce(
            messages_text(input_messages, ['user']),
            joined_text(list_transform(events_named(events, 'gen_ai.user.message'),
                lambda event: blocks_text(event.attributes.content))),
            case when "llm.input_messages.0.message.role" is not null
                then flattened_text(attributes, 'llm.input_messages.', 'user') end,
            case when classified.kind <> 'llm' then
                coalesce(smolagents_input(input_value), without_langgraph_state(input_value)) end)
    end as input,
    case classified.kind
        when 'tool' then coalesce(
            "gen_ai.tool.call.result", langchain_tool_message(output_value, 'content'), output_value,
            blocks_text(coalesce(choice, try(output_messages ->> '$[0].parts[0].response'))),
            pydantic_ai_output(attributes))
        when 'llm' then coalesce(
            messages_text(output_messages, ['assistant', 'model']), blocks_text(choice),
            revealed("llm.output_messages.0.message.content"),
            revealed("llm.output_messages.0.message.contents.0.message_content.text"),
            "gen_ai.completion.0.content")
        else coalesce(
            pydantic_ai_output(attributes), messages_text(output_messages, ['assistant', 'model']),
            blocks_text(choice), without_langgraph_state(output_value))
    end as output
from classified
join _links using (n);
