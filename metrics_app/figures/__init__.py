"""Figures over many runs, added up in SQL. Pages, the API and commands all show these objects.

Each row has a `query`: the filters that list exactly the runs behind it.
"""
