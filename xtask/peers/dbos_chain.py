"""Calls each function of steps.py in turn, as a step of one workflow."""

import os

import steps
from dbos import DBOS

DBOS(config={"name": "bench", "system_database_url": "sqlite:///dbos.db", "log_level": "ERROR"})
FUNCTIONS = [
    DBOS.step()(function) for name, function in vars(steps).items() if name.startswith("work")
]


@DBOS.workflow()
def chain() -> int:
    state = {"n": 0}
    for function in FUNCTIONS:
        state = function(state)
    return state["n"]


DBOS.launch()
print("n:", chain(), flush=True)
# All is recorded by now, and an orderly exit would only wait for its background threads.
os._exit(0)
