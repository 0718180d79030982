"""Read, clean and deduplicate notes, and generate synthetic ones. Internal: the public API is `bingli`.

Start at `document.py` for the record type and at `build.py` for the `corpus` stage.
"""
