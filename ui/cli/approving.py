"""Tells of commands that wait for the user's approval."""

from app.domain.errors import Problem, Reason
from app.domain.plan import Plan
from ui.cli import exits
from ui.cli.session import Session


def mention_unapproved(session: Session, plan: Plan) -> None:
    if session.service.commands.unapproved(plan):
        exits.explain(Problem(Reason.COMMANDS_UNAPPROVED, subject=plan.name))
