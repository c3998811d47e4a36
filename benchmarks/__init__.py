"""The benchmarks of docs/benchmarks.md. Run them from the checkout: python -m benchmarks"""
