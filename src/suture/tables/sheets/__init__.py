"""The types that hold a table as its file does, before anything is decided: `Sheet` and its `Cells`.

`files` makes a sheet, and `writing` saves one. A typed frame is part of a `Table`, in `reading`.
"""
