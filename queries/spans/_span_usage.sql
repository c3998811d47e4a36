-- Token counts under any of their names, with cached tokens inside the input and reasoning inside
-- the output. Both conventions ask for that, but some providers' figures come through as they are.
-- A part is taken to be beside its whole if it is the larger, or if the stated total says so.
-- Grain: one row per model or agent span that has usage.
create or replace view _span_usage as
with keyed as (
    select n, unnest(from_json(attributes, '{
        "gen_ai.usage.input_tokens": "double", "gen_ai.usage.prompt_tokens": "double",
        "llm.token_count.prompt": "double",
        "gen_ai.usage.output_tokens": "double", "gen_ai.usage.completion_tokens": "double",
        "llm.token_count.completion": "double",
        "gen_ai.usage.total_tokens": "double", "llm.usage.total_tokens": "double",
        "llm.token_count.total": "double",
        "gen_ai.usage.cache_read.input_tokens": "double",
        "gen_ai.usage.cache_read_input_tokens": "double",
        "gen_ai.usage.input_tokens.cached": "double", "gen_ai.usage.cached_tokens": "double",
        "gen_ai.usage.details.cache_read_tokens": "double",
        "llm.token_count.prompt_details.cache_read": "double",
        "gen_ai.usage.cache_creation.input_tokens": "double",
        "gen_ai.usage.cache_write.input_tokens": "double",
        "gen_ai.usage.cache_creation_input_tokens": "double",
        "gen_ai.usage.cache_write_input_tokens": "double",
        "gen_ai.usage.details.cache_write_tokens": "double",
        "llm.token_count.prompt_details.cache_write": "double",
        "gen_ai.usage.reasoning.output_tokens": "double", "gen_ai.usage.reasoning_tokens": "double",
        "gen_ai.usage.output_tokens.reasoning": "double",
        "gen_ai.usage.details.reasoning_tokens": "double",
        "llm.token_count.completion_details.reasoning": "double"
    }'))
    from _spans
    where kind in ('llm', 'agent')
),

counts as (
    select
        n,
        token_count(coalesce(*columns('usage.(input|prompt)_tokens$|count.prompt$'))) as input,
        token_count(coalesce(*columns('usage.(output|completion)_tokens$|count.completion$')))
            as output,
        token_count(coalesce(*columns('total'))) as total,
        token_count(coalesce(*columns('cache_read|cached'))) as cache_read,
        token_count(coalesce(*columns('cache_(creation|write)'))) as cache_write,
        token_count(coalesce(*columns('reasoning'))) as reasoning
    from keyed
),

parts as (
    select
        *,
        coalesce(cache_read, 0) + coalesce(cache_write, 0) as cache,
        coalesce(reasoning, 0) as thought,
        total - input - output as surplus
    from counts
    where coalesce(input, output) is not null
)

select
    n,
    input + case when cache > input or surplus in (cache, cache + thought) then cache else 0 end
        as input_tokens,
    output + case when thought > output or surplus in (thought, cache + thought) then thought else 0 end
        as output_tokens,
    cache_read as cached_input_tokens,
    cache_write as cache_write_tokens,
    reasoning as reasoning_tokens
from parts;
