"""Calls each function of steps.py in turn, with a checkpoint after each.

One node that loops is LangGraph's quickest way to do so: with a node for each, every checkpoint
grows with the graph.
"""

import uuid
from typing import TypedDict

import steps
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

FUNCTIONS = [function for name, function in vars(steps).items() if name.startswith("work")]


class State(TypedDict):
    n: int


def work(state: State) -> State:
    return FUNCTIONS[state["n"]](state)


def next_node(state: State) -> str:
    return "work" if state["n"] < len(FUNCTIONS) else END


graph = (
    StateGraph(State)
    .add_node("work", work)
    .add_edge(START, "work")
    .add_conditional_edges("work", next_node)
)
with SqliteSaver.from_conn_string("langgraph.db") as saver:
    settings = {
        "configurable": {"thread_id": str(uuid.uuid4())},
        "recursion_limit": len(FUNCTIONS) + 1,
    }
    print(
        "n:", graph.compile(checkpointer=saver).invoke({"n": 0}, settings, durability="sync")["n"]
    )
