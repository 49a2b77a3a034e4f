"""Opening and closing decisions in the file, within a transaction."""

import json
import time
from typing import Any

from bbw_gym.agent.saving.agent_file import agent_bytes
from bbw_gym.agent.tickets import Lesson, OpenDecision, Ticket, refuse_if_full
from bbw_gym.durable.record_codec import Layout
from bbw_gym.durable.replica import Replica
from bbw_gym.support import checks
from bbw_gym.tables.log_columns import observation_columns, offer_text

# An id is the time of its decision, unless that is not past the last id. So even a file that was
# restored from a backup, or made anew, repeats none. They have 15 digits, which spreadsheets keep.
IDS_A_SECOND = 100_000
_WAITING = "SELECT id, number, propensity, notes FROM waiting"


class Desk(Replica):
    """A replica that makes changes of its own, and writes each to the file's tables."""

    def decide(self, observation: Any, available: Any) -> Ticket:
        """Open a decision. Its input is checked first, so a refusal leaves the replica trusted."""
        agent, execute = self.agent, self.database.execute
        refuse_if_full(self.open, agent.max_open)
        question = agent.question(observation, available)
        columns = None if observation is None else observation_columns(observation)
        seen = json.dumps(columns) if columns else None
        self.trusted = False
        self.catch_up()
        action, chance, record = agent.draw(question)
        now, notes = time.time(), self.layout.packed(record)
        id = max(self.last_id + 1, int(now * IDS_A_SECOND))
        ticket = agent.ticket(id, action, chance, record)
        offer = None if ticket.available is None else offer_text(ticket.available)
        execute(
            "INSERT INTO decisions VALUES (?, ?, ?, ?, NULL, ?, ?, 'open', ?, NULL)",
            (id, action, ticket.name, chance, offer, seen, now),
        )
        execute("INSERT INTO waiting VALUES (?, ?, ?, ?, ?)", (id, agent.made, chance, now, notes))
        self.decided(id, notes)
        return ticket

    def close(self, id: int, status: str, reward: Any = None, info: Any = None) -> Ticket:
        """Close an open decision with the status ``settled``, ``expired`` or ``cancelled``."""
        agent, execute = self.agent, self.database.execute
        id = checks.whole("a decision's id", id, 0)
        row = execute(f"{_WAITING} WHERE id = ?", (min(id, self.last_id + 1),)).fetchone()
        if row is None:
            raise ValueError(f"decision {id} {self._fate(id)}")
        ticket, number, record = self._open_decision(*row)
        if status == "cancelled":
            self.cancel()
        else:
            if status == "settled":
                agent.confirm(number)
            arm = ticket.action - agent.inputs.first_action
            reward, side_rewards = agent.inputs.outcome(arm, reward, info)
            self.settle(number, Lesson(record, reward, side_rewards), row[-1])
        execute("DELETE FROM waiting WHERE id = ?", (id,))
        execute(
            "UPDATE decisions SET status = ?, reward = ?, closed_at = ? WHERE id = ?",
            (status, reward, time.time(), id),
        )
        if not agent.adaptive:
            self.catch_up()
        return ticket

    def is_open(self, id: int) -> bool:
        return bool(self.database.execute("SELECT 1 FROM waiting WHERE id = ?", (id,)).fetchone())

    def expire(self, age: float, reward: float) -> list[Ticket]:
        """Give a reward to the decisions that have been open for ``age`` seconds."""
        now, overdue = time.time(), []
        rows = self.database.execute("SELECT id, decided_at FROM waiting ORDER BY id")
        for id, decided_at in rows:
            if decided_at <= now - age:
                overdue.append(id)
            elif decided_at <= now:  # one from before the clock was set back holds up no other
                break
        rows.close()
        return [self.close(id, "expired", reward) for id in overdue]

    def waiting(self) -> dict[int, OpenDecision]:
        """The open decisions by id, oldest first. They live in the file and not in the agent."""
        rows = self.database.execute(f"{_WAITING} ORDER BY id").fetchall()
        return {row[0]: self._open_decision(*row) for row in rows}

    def add_arm(self, name: str | None, features: Any) -> int:
        """Grow the agent and its open decisions' notes, and send all processes to a snapshot."""
        agent, execute = self.agent, self.database.execute
        first, problem = agent.inputs.first_action, agent.problem
        earlier = offer_text(problem.arm_names or tuple(range(first, first + problem.arms)))
        self.catch_up()
        self.trusted, agent.waiting = False, self.waiting()
        action = agent.add_arm(name, features)
        self.layout = Layout.of(agent.notebook.take())
        for id, each in agent.waiting.items():
            notes = self.layout.packed(each.record)
            execute("UPDATE waiting SET notes = ? WHERE id = ?", (notes, id))
        agent.waiting = {}
        execute("INSERT INTO added_arms VALUES (?, ?, ?, ?)", (action, name, self.last_id, earlier))
        self.start_anew()
        return action

    def saved(self) -> bytes:
        """What ``agent.save`` would write. The open decisions are the agent's only meanwhile."""
        self.catch_up()
        self.trusted = False
        self.agent.waiting = self.waiting()
        content = agent_bytes(self.agent.as_saved())
        self.agent.waiting = {}
        return content

    def _open_decision(self, id: int, number: int, chance: float, notes: bytes) -> OpenDecision:
        record = self.record(notes)
        action = self.agent.inputs.first_action + record["player.decision.arm"]
        return OpenDecision(self.agent.ticket(id, action, chance, record), number, record)

    def _fate(self, id: int) -> str:
        query = "SELECT status, reward FROM decisions WHERE id = ?"
        match self.database.execute(query, (min(id, self.last_id + 1),)).fetchone():
            case "expired", reward:
                return f"is closed already: it expired, and was given the reward {reward:g}"
            case status, _:
                return f"is closed already: it was {status}"
        return "was never made, as far as this file knows"
