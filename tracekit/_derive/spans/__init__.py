"""Reads each span once into plain facts. The counting is in queries/structure/spans/."""
