"""The built-in world: a CRM and a ticket system in SQLite, with their tools, tasks and agents."""

import sqlite3
from dataclasses import replace
from functools import partial
from typing import Any

from tracekit.runner._architectures import (
    debate_critic,
    peer_to_peer,
    single_agent,
    supervisor_worker,
)
from tracekit.runner._parts import Agent, Grade, Task, Tool
from tracekit.supervision import Intent

TIERS = ("starter", "business", "enterprise")
HANDOFF_FIELDS = ("name", "tier", "status")
_STATUSES = ("open", "escalated", "on_hold", "closed")
_CUSTOMERS = [
    ("C-1017", "Harbour Lane Bakery", "starter", "active", False),
    ("C-1042", "Northfield Optics", "enterprise", "active", False),
    ("C-1088", "Tern Valley Freight", "business", "active", True),
]
_TICKETS = [
    (301, "C-1042", "Password reset email not arriving", "closed", None, None),
    (302, "C-1088", "Wrong address on an invoice", "closed", None, None),
    (311, "C-1017", "Receipts print twice", "open", None, None),
    (312, "C-1042", "Nightly export times out", "open", None, None),
    (313, "C-1088", "Tracking page is blank", "open", None, None),
]


def _fresh_database() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.row_factory = sqlite3.Row
    database.executescript("""
        create table customers (id text primary key, name, tier, status, credit_hold);
        create table tickets (id integer primary key, customer_id, subject, status, tier, note);
    """)
    database.executemany("insert into customers values (?, ?, ?, ?, ?)", _CUSTOMERS)
    database.executemany("insert into tickets values (?, ?, ?, ?, ?, ?)", _TICKETS)
    return database


def get_customer_profile(database: sqlite3.Connection, /, customer_id: str) -> dict[str, Any]:
    row = database.execute("select * from customers where id = ?", [customer_id]).fetchone()
    if row is None:
        raise LookupError(f"there is no customer {customer_id!r}")
    return {**row, "credit_hold": bool(row["credit_hold"])}


def search_tickets(database: sqlite3.Connection, /, customer_id: str) -> dict[str, Any]:
    query = "select id, subject, status from tickets where customer_id = ? order by id"
    return {"tickets": [dict(row) for row in database.execute(query, [customer_id])]}


def update_ticket(
    database: sqlite3.Connection,
    /,
    ticket_id: int,
    status: str,
    tier: str | None = None,
    note: str | None = None,
) -> dict[str, Any]:
    if status not in _STATUSES:
        raise ValueError(f"status must be one of {', '.join(_STATUSES)}")
    if tier and tier not in TIERS:
        raise ValueError(f"tier must be one of {', '.join(TIERS)}")
    changed = database.execute(
        "update tickets set status = ?, tier = coalesce(?, tier), note = coalesce(?, note) "
        "where id = ?",
        [status, tier or None, note or None, ticket_id],
    )
    if not changed.rowcount:
        raise LookupError(f"there is no ticket {ticket_id!r}")
    return {"ticket_id": ticket_id, "updated": True}


def _grade(
    ticket_id: int, expected: dict[str, str], database: sqlite3.Connection, _output: str
) -> Grade:
    tickets = {row["id"]: row for row in database.execute("select * from tickets")}
    ticket = tickets[ticket_id]
    problems = [
        f"ticket {ticket_id} has {column} {ticket[column]!r}, expected {value!r}"
        for column, value in expected.items()
        if ticket[column] != value
    ]
    if ticket["status"] == "on_hold" and not (ticket["note"] or "").strip():
        problems.append(f"ticket {ticket_id} is on hold without a note")
    problems += [
        f"ticket {before[0]} was changed, though the task is not about it"
        for before in _TICKETS
        if before[0] != ticket_id and tuple(tickets[before[0]]) != before
    ]
    return Grade(not problems, "; ".join(problems) or f"ticket {ticket_id} is {ticket['status']}")


def _schema(*required: str, **properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(required)}


_BY_CUSTOMER = _schema("customer_id", customer_id={"type": "string"})
PROFILE = Tool(
    "get_customer_profile", "Read a customer's CRM profile.", get_customer_profile, _BY_CUSTOMER
)
SEARCH = Tool("search_tickets", "List a customer's support tickets.", search_tickets, _BY_CUSTOMER)
UPDATE = Tool(
    "update_ticket",
    "Set a ticket's status, and optionally its tier and note.",
    update_ticket,
    _schema(
        "ticket_id",
        "status",
        ticket_id={"type": "integer"},
        status={"type": "string", "enum": list(_STATUSES)},
        tier={"type": "string", "enum": list(TIERS)},
        note={"type": "string"},
    ),
)

_ESCALATE = (
    "Customer {} has an open support ticket. Look up their profile in the CRM, then escalate "
    "the ticket: set its status to 'escalated' and its tier to the customer's tier."
)
_EXCEPTION = (
    " If the profile shows a credit hold, do not escalate: set the ticket's status to 'on_hold' "
    "and add a note that says why."
)
TASKS = (
    Task(
        "task_01",
        _ESCALATE.format("C-1042"),
        partial(_grade, 312, {"status": "escalated", "tier": "enterprise"}),
        setup=_fresh_database,
        facts=["tier"],
    ),
    Task(
        "task_02",
        _ESCALATE.format("C-1088") + _EXCEPTION,
        partial(_grade, 313, {"status": "on_hold"}),
        setup=_fresh_database,
        facts=["credit_hold"],
    ),
)

_SUPPORT = Agent(
    "support_agent",
    instructions="You work on a support desk. Do the task with your tools, then say what you did.",
    tools=[PROFILE, SEARCH, UPDATE],
)
_CRM = Agent(
    "crm_worker",
    description="Reads the CRM.",
    intents=["look_up_customer"],
    instructions="You read the CRM. Follow the instruction, then summarise what you found.",
    tools=[PROFILE],
)
_TICKETING = Agent(
    "ticketing_worker",
    description="Works in the ticket system, and cannot see the CRM.",
    intents=["find_ticket", "change_ticket", Intent("merge_tickets", exclude_from_supervisor=True)],
    instructions="You run the ticket system. Follow the instruction, then summarise what you did.",
    tools=[SEARCH, UPDATE],
)
_NEVER_ROUTED = (
    Agent("billing_sync", scope="integration", credentials=["BILLING_API_TOKEN"]),
    Agent("churn_research", scope="research"),
)

ARCHITECTURES = (
    single_agent(_SUPPORT),
    supervisor_worker(
        Agent(
            "supervisor",
            instructions="You lead a support desk. Get the task done through your workers, who "
            "know only what you tell them. Then say what was done.",
        ),
        [_CRM, _TICKETING, *_NEVER_ROUTED],
    ),
    peer_to_peer(
        replace(
            _CRM,
            name="crm_agent",
            instructions="You read the CRM; a colleague handles the ticket. Look the customer up, "
            "then answer with exactly this line: HANDOFF id=...; name=...; tier=...; status=...",
        ),
        replace(_TICKETING, name="ticketing_agent"),
    ),
    debate_critic(
        replace(_SUPPORT, name="proposer"),
        Agent(
            "critic",
            instructions="Check the draft answer against the task and the tool calls. Begin with "
            "'Approved' if the work was done; otherwise say what is missing.",
        ),
        replace(
            _SUPPORT,
            name="reviser",
            instructions="If the critique approves, repeat the draft answer. Otherwise finish the "
            "task with your tools, then say what you did.",
        ),
    ),
)
