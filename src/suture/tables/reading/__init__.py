"""The steps of reading, put in order: from a path or a frame to a typed `Table`.

`interpreting` reads a whole table, `chunks` samples or cuts a large file, and `streaming` lets a task work
on either. The formats themselves are in `files`.
"""
