"""Plots of a fitted model."""
