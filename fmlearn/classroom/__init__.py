"""Teaching a class: hand out, collect, mark. docs/instructors.md is the guide.

`key` reads a solved notebook, and `handout` writes it for students. `submissions` finds what came
back, and `notebooks` the answers in it. `plan` orders their `statements`, `running` puts them to a
`kernel` with a `runner` inside, and `grading` makes scores of that. `record` keeps the scores, and
`reports`, `pages` and `roster` write them out.
"""
