"""Teaching a class: hand out, collect, mark. docs/instructors.md is the guide.

`commands` ties it together. `key` reads a solved notebook and derives its hand-out.
`submissions` finds what came back, `plan` decides which of its `statements` to run, `kernel` runs
them through `runner`, `grading` makes marks of the results, and `reports` writes them down.
"""
