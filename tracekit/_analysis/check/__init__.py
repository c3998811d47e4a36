"""The gate: whether the selected runs meet the limits that CI sets."""
