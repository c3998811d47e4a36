"""What an Inspect model call is billed for. Inspect's own usage has only the tokens."""

from dataclasses import replace

from tracekit.formats import Usage, on_terms, read_usage, usage_of
from tracekit.formats.fields import Record, objects, section

_STANDARD_TIERS = ("default", "standard", "auto")


def usage_of_call(event: Record, spec: Record) -> Usage | None:
    """The provider's response tells the terms best, but by default only a few calls keep it."""
    if event.get("cache") == "read":
        return Usage(0, 0, cost_usd=0.0)  # Inspect's own cache answers without a request.
    output, call, config = (section(event, key) for key in ("output", "call", "config"))
    if not (usage := read_usage(output.get("usage"))):
        return None
    served = usage_of(section(call, "response")) or Usage()
    arguments = _model_arguments(event, spec)
    for_an_hour = usage.cache_write if arguments.get("cache_ttl") == "1h" else None
    for_an_hour = for_an_hour if served.cache_write_1h is None else served.cache_write_1h
    searches = _searches(output) if served.web_searches is None else served.web_searches
    usage = replace(
        usage,
        # A batch's replies name the default tier.
        service_tier="batch" if config.get("batch") else served.service_tier,
        inference_geo=served.inference_geo,
        cache_write_1h=for_an_hour or None,
        web_searches=searches or None,
    )
    asked = (section(call, "request"), config, arguments)
    usage = on_terms(usage, *(section(each, "extra_body") | each for each in asked))
    return replace(usage, service_tier=None) if usage.service_tier in _STANDARD_TIERS else usage


def _model_arguments(event: Record, spec: Record) -> Record:
    """`-M` arguments are the evaluated model's. A role's model has its own."""
    role = section(section(spec, "model_roles"), str(event.get("role")))
    if role.get("model") == event["model"]:
        return section(role, "args")
    return section(spec, "model_args") if event["model"] == spec.get("model") else {}


def _searches(output: Record) -> int:
    """The same type of part also stands for fetching or opening a page, which has no fee."""
    choice = next(iter(objects(output.get("choices"))), {})
    searches = [
        part
        for part in objects(section(choice, "message").get("content"))
        if part.get("tool_type") == "web_search" and part.get("name") in ("search", "web_search")
    ]
    return sum(not part.get("error") for part in searches)
