-- Every rule that is about one framework, not about a convention.

-- LangChain has no agent spans: each span carries the name of the agent that it runs in.
create or replace temp macro langchain_agent_name(metadata) as
    case when contains(metadata, 'lc_agent_name') then try(metadata ->> 'lc_agent_name') end;

-- LangGraph's prebuilt graphs call their model step "agent", which gets it the AGENT kind.
create or replace temp macro is_langgraph_model_step(metadata) as
    coalesce(try(metadata ->> 'langgraph_node') = 'agent', false);

-- The input and output of a LangGraph agent is the graph's whole state.
create or replace temp macro without_langgraph_state(text) as
    case when not starts_with(text, '{"messages":') then text end;

-- LangChain wraps what a tool returned in a ToolMessage.
create or replace temp macro langchain_tool_message(text, field) as
    case when starts_with(text, '{"type": "tool", "data":') then try(text ->> ('/data/' || field)) end;

-- The OpenAI Agents SDK records a hand-off as a tool span that names no tool.
create or replace temp macro openai_agents_handoff_target(span_name, tool_name) as
    case when tool_name is null and starts_with(span_name, 'handoff to ') then span_name[12:] end;

-- smolagents names an agent only in the name of its span.
create or replace temp macro smolagents_agent_name(span_name) as
    case when ends_with(span_name, '.run') then span_name[:-5] end;

-- smolagents ends each agent with a call of a tool that only returns the answer.
create or replace temp macro is_smolagents_answer(tool_name, scope_name) as
    coalesce(tool_name = 'final_answer' and contains(scope_name, 'smolagents'), false);

-- smolagents records the Python call around a task or a tool's arguments.
create or replace temp macro smolagents_input(text) as
    case
        when starts_with(text, '{"task":') and contains(text, '"stream":') then try(text ->> 'task')
        when starts_with(text, '{"args": [],') then try(text ->> 'kwargs')
    end;

-- Pydantic AI keeps an agent's answer, and in older versions a tool's data, in keys of its own.
create or replace temp macro pydantic_ai_input(attributes) as attributes ->> 'tool_arguments';
create or replace temp macro pydantic_ai_output(attributes) as
    coalesce(attributes ->> 'final_result', attributes ->> 'tool_response');

-- Strands can report a failed tool in an attribute alone.
create or replace temp macro strands_tool_failed(status) as status = 'error';
