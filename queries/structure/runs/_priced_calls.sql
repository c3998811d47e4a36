-- What each call cost. A stated cost wins over the user's prices, and those over the list.
-- The two `miss_` columns are the dollars that one input token cost beyond the cached rate: one that
-- the call wrote to the cache, and one that it did not. They rest on rates, whatever cost is stated.
-- Grain: that of _billed_calls. Key: n.
-- Needs: _billed_calls
create or replace view _priced_calls as
with own_prices as (
    select lower(subject) as model_key, arg_max(body, note_id) as body
    from _notes
    where kind = 'price'
    group by lower(subject)
),

rated as (
    select
        call.*,
        listed.model is not null as is_listed,
        from_json(coalesce(json_extract(body, call.service_tier), body), '{
            "input": "double", "output": "double", "cached_input": "double",
            "cache_write": "double", "cache_write_1h": "double", "audio_input": "double",
            "cached_audio": "double", "audio_output": "double", "reasoning": "double",
            "web_searches": "double", "requests": "double"}') as own,
        if(own['input'] is not null, own, {
            input: listed.input, output: listed.output, cached_input: listed.cached_input,
            cache_write: listed.cache_write, cache_write_1h: listed.cache_write_1h,
            audio_input: listed.audio_input, cached_audio: listed.cached_audio,
            audio_output: listed.audio_output, reasoning: listed.reasoning,
            web_searches: listed.web_searches, requests: listed.requests}) as rate,
        -- From Claude 4.6 on, Anthropic adds a tenth to every token's rate for inference in the US
        -- only. The list does not have that.
        if(is_us_only and own['input'] is null and call.model ilike '%claude%' and not regexp_matches(
            lower(call.model), 'claude-[23]|claude-([a-z]+-)?4([-.][015])?($|[^-.0-9]|-[a-z]|-\d{8})'),
            1.1::double, 1) as markup,
        -- A total does not tell which of its calls were long enough for a higher rate.
        own['input'] is not null or listed.min_input_tokens = 0 or call.requests = 1 as rate_holds
    from _billed_calls as call
    left join own_prices on model_key = lower(call.model)
    left join _list_prices as listed
        on listed.model = call.model
            and listed.provider is not distinct from call.provider
            and listed.service_tier is not distinct from call.service_tier
            and listed.half_hour is not distinct from call.half_hour
            and call.input_tokens between listed.min_input_tokens and listed.max_input_tokens
),

-- Each token is in exactly one part. A count that exceeds its whole is cut down to it.
token_parts as materialized (
    select
        *,
        least(coalesce(cached_input_tokens, 0), input_tokens) as read,
        least(greatest(cache_write_tokens, cache_write_1h_tokens, 0), input_tokens - read) as written,
        least(coalesce(cache_write_1h_tokens, 0), written) as written_1h,
        least(coalesce(cached_audio_tokens, 0), read) as audio_read,
        least(greatest(audio_input_tokens - audio_read, 0), input_tokens - read - written) as audio_in,
        least(coalesce(audio_output_tokens, 0), output_tokens) as audio_out,
        least(coalesce(reasoning_tokens, 0), output_tokens - audio_out) as thought
    from rated
)

select
    n, run_id, kind, model, provider, service_tier, is_listed,
    stated_cost_usd is not null as is_stated,
    -- A part with no rate of its own costs what its whole does.
    coalesce(stated_cost_usd, case when rate_holds then (
        (input_tokens - read - written - audio_in) * rate.input
        + (read - audio_read) * coalesce(rate.cached_input, rate.input)
        + audio_read * coalesce(rate.cached_audio, rate.audio_input, rate.cached_input, rate.input)
        + (written - written_1h) * coalesce(rate.cache_write, rate.input)
        + written_1h * coalesce(rate.cache_write_1h, rate.cache_write, rate.input)
        + audio_in * coalesce(rate.audio_input, rate.input)
        -- An embedding has no output, and no rate for it.
        + case when coalesce(rate.output, 0) = 0 and coalesce(output_tokens, 0) = 0 then 0 else
            (output_tokens - audio_out - thought) * rate.output
            + audio_out * coalesce(rate.audio_output, rate.output)
            + thought * coalesce(rate.reasoning, rate.output)
        end) * markup / 1e6
        + (coalesce(web_searches * rate.web_searches, 0) + coalesce(requests * rate.requests, 0)) / 1e3
    end) as cost_usd,
    (((written - written_1h) * coalesce(rate.cache_write, rate.input)
        + written_1h * coalesce(rate.cache_write_1h, rate.cache_write, rate.input)) / nullif(written, 0)
        - coalesce(rate.cached_input, rate.input)) * markup / 1e6 as miss_written_usd,
    (rate.input - coalesce(rate.cached_input, rate.input)) * markup / 1e6 as miss_unwritten_usd,
    coalesce(rate.cached_input, rate.input) * markup / 1e6 as cached_usd,
    stated_cost_usd is null and input_tokens is not null
        and (rate.input is null or (rate.output is null and output_tokens > 0)) as lacks_price,
    case when stated_cost_usd is null and rate.input is not null then
        case
            when written_1h > 0 and rate.cache_write_1h is null then 'cache_write_1h'
            when web_searches > 0 and rate.web_searches is null then 'web_searches'
        end
    end as lacking_rate
from token_parts;
