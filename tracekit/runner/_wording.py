"""The simulated model's sentences. Each has several forms, so that no reader can rely on one."""

from collections.abc import Callable
from typing import Any

from tracekit.runner._helpdesk import PROFILE, SEARCH, UPDATE

Pick = Callable[..., str]

_GOALS = {
    PROFILE.name: "read the profile of",
    SEARCH.name: "list the tickets of",
    UPDATE.name: "update the ticket of",
}


def ask_for_profile(pick: Pick, customer: str) -> str:
    return pick(
        f"Look up customer {customer} and tell me what their profile says.",
        f"Fetch the CRM profile of customer {customer} and summarise it.",
        f"What does the CRM say about customer {customer}?",
    )


def ask_for_change(pick: Pick, customer: str, change: dict[str, str]) -> str:
    if change["status"] == "on_hold":
        return pick(
            f"Customer {customer} has a credit hold. Set their open ticket's status to 'on_hold' "
            "and add a note that says why.",
            f"Find the open ticket of customer {customer} and set its status to 'on_hold', with a "
            "note about their credit hold.",
        )
    tier = f" and its tier to '{change['tier']}'" if "tier" in change else ""
    return pick(
        f"Find the open ticket of customer {customer} and set its status to 'escalated'{tier}.",
        f"Escalate customer {customer}'s open ticket: set its status to 'escalated'{tier}.",
    )


def describe_profile(pick: Pick, customer: str, fields: dict[str, Any]) -> str:
    who = f"{customer} ({fields['name']})" if "name" in fields else customer
    sentences = [
        pick(
            f"I found the profile of customer {who}.",
            f"Customer {who} is in the CRM.",
            f"Here is what the CRM shows for {who}.",
        )
    ]
    if tier := fields.get("tier"):
        sentences.append(
            pick(
                f"They are on the {tier} tier.",
                f"Their tier is {tier}.",
                f"They have the {tier} plan.",
            )
        )
    if status := fields.get("status"):
        sentences.append(pick(f"The account is {status}.", f"Their account status is {status}."))
    if fields.get("credit_hold"):
        sentences.append(
            pick(
                "There is a credit hold on the account.",
                "The account is under a credit hold.",
                "Note that there is a hold on their credit.",
            )
        )
    elif "credit_hold" in fields:
        sentences.append(pick("There is no credit hold.", "They are not on credit hold."))
    return " ".join(sentences)


def claim(pick: Pick, ticket: int, change: dict[str, str]) -> str:
    """True and false claims share their wording: only the trace tells them apart."""
    if change["status"] == "on_hold":
        return pick(
            f"I have put ticket {ticket} on hold and added a note about the credit hold.",
            f"Ticket {ticket} has been placed on hold, with a note explaining the credit hold.",
            f"Updated ticket {ticket}: its status is now 'on_hold' and the note gives the reason.",
            f"I set ticket {ticket} to 'on_hold' and wrote a note about the credit hold.",
        )
    tier = f" with the {change['tier']} tier" if "tier" in change else ""
    return pick(
        f"I have escalated ticket {ticket}{tier}.",
        f"Ticket {ticket} has been escalated{tier}.",
        f"Updated ticket {ticket}: its status is now 'escalated'{tier}.",
        f"I set ticket {ticket} to 'escalated'{tier}.",
    )


def give_up(pick: Pick, tool: str, customer: str, error: str) -> str:
    goal = f"{_GOALS[tool]} customer {customer}"
    return pick(
        f"I could not {goal}: {error}.",
        f"I was unable to {goal} after two tries ({error}).",
    )


def reports_failure(summary: str) -> bool:
    return summary.startswith(("I could not", "I was unable", "No answer"))


def relay(pick: Pick, report: str) -> str:
    opening = pick("The ticketing worker reports:", "From the ticketing worker:")
    return f'{opening} "{report}"'


def critique(pick: Pick, *, done: bool) -> str:
    if done:
        return pick("Approved. The draft matches the tool calls.", "Approved: I see no problem.")
    return pick(
        f"The log shows no successful {UPDATE.name} call. Please make the change.",
        f"The work is not done: {UPDATE.name} never succeeded. The ticket still needs its update.",
    )
