"""Rows as users hold them: arrays, frames, maps and Dask collections."""
