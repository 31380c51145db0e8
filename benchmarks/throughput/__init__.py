"""Misstep, MLflow and Phoenix under the same loads. docs/performance.md gives the method."""
