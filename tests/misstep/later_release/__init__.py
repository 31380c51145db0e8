"""Stands in for the migrations of the next release."""
