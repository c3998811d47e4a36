"""Write the simulated sample traces, byte for byte: python -m scripts.sample_traces"""

from pathlib import Path

from scripts.production_traces import write_production
from tracekit.runner import sweep

# Chosen because, at the default rates, its 64 runs show every kind of fault.
SEED = 4


def write_samples(out: Path) -> None:
    sweep(out, trials=8, seed=SEED)
    sweep(out, "delegation_tree", trials=1, seed=SEED)
    sweep(out, "delegation_tree", "extract_clean", trials=1, seed=SEED, pool_tokens=20_000)
    sweep(out, "delegation_tree", "extract_clean", trials=1, seed=SEED, max_depth=1)


if __name__ == "__main__":
    folder = Path(__file__).parent.parent / "sample_traces"
    for trace in folder.glob("*.jsonl"):
        trace.unlink()
    write_samples(folder)
    write_production(folder.with_name("sample_production"), SEED)
