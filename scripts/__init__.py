"""Tools for those who change tracekit. Run one from the checkout: python -m scripts.NAME"""
