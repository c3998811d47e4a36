"""A Pydantic AI app that knows nothing of tracekit. Its environment says where spans go."""

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage


def scripted(tool, arguments, input_tokens, output_tokens):
    """A model that calls one tool and then answers, at the same price each time."""

    def respond(messages, info):
        part = TextPart("Order 7 is on its way.") if messages[1:] else ToolCallPart(tool, arguments)
        usage = RequestUsage(input_tokens=input_tokens, output_tokens=output_tokens)
        return ModelResponse([part], usage=usage)

    return FunctionModel(respond)


clerk = Agent(scripted("find_order", {"number": 7}, 30, 4), name="clerk")
lead = Agent(scripted("ask_clerk", {"request": "Find order 7."}, 100, 20), name="lead")


@clerk.tool_plain
def find_order(number: int) -> str:
    return f"Order {number} has shipped."


@lead.tool_plain
async def ask_clerk(request: str) -> str:
    return (await clerk.run(request)).output


if __name__ == "__main__":
    provider = TracerProvider()
    # Small batches, so that the run arrives over several requests.
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), max_export_batch_size=3))
    trace.set_tracer_provider(provider)
    Agent.instrument_all()
    lead.run_sync("Where is order 7?")
    provider.shutdown()
