"""The walk-forward lab: any architecture against the textbook forecasts, refitted as time passes.

`run.walk_forward` takes the `options` and gives a `result`. A task is one file and an entry in `tasks.TASKS`;
an architecture is an entry in `learners.LEARNERS`.
"""
