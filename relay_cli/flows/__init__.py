"""Durable pipelines of agents and scripts, written as a Python file."""

from relay_cli.flows import step
from relay_cli.flows.definition import Flow, define_flow
from relay_cli.flows.prompts import BudgetExceededError
from relay_cli.flows.runs import FlowResult, resume_flow, run_flow

__all__ = ["BudgetExceededError", "Flow", "FlowResult", "define_flow", "resume_flow", "run_flow", "step"]
