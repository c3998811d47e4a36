"""Which run counts each reply that logs copy from each other."""

from collections import ChainMap
from collections.abc import MutableMapping
from dataclasses import dataclass, field

# The arguments of `claim`, whether it was granted, and the fork that the name was taken from.
Claim = tuple[str, str, bool, str, bool, str | None]


@dataclass
class Claims:
    """Those of one format."""

    # By name, the run that holds it.
    holders: MutableMapping[str, str] = field(default_factory=dict)
    # By run, when it was forked. An original has no time, which sorts first.
    forked_at: MutableMapping[str, str] = field(default_factory=dict)
    # Only one writer for all runs can take a stored call out of a fork again.
    can_move: bool = False
    # By run, the forks that it has taken names from.
    taken_from: dict[str, set[str]] = field(default_factory=dict)
    # Kept by a process that knows only some of the runs.
    history: list[Claim] | None = None

    def claim(self, run: str, name: str, free: bool, forked_at: str) -> bool:
        holder = self.holders.get(name)
        granted = self._grant(run, name, free, forked_at, holder)
        if self.history is not None:
            loser = holder if granted and holder != run else None
            self.history.append((run, name, free, forked_at, granted, loser))
        return granted

    def repeat(self, history: list[Claim]) -> bool:
        """Makes the claims that another process made, if each has the same result here."""
        holders, forked_at = ChainMap({}, self.holders), ChainMap({}, self.forked_at)
        trial = Claims(holders, forked_at, self.can_move, history=[])
        for each in history:
            trial.claim(*each[:4])
        if is_same := trial.history == history:
            self.holders.update(holders.maps[0])
            self.forked_at.update(forked_at.maps[0])
        return is_same

    def _grant(self, run: str, name: str, free: bool, forked_at: str, holder: str | None) -> bool:
        forked_at = self.forked_at[run] = max(forked_at, self.forked_at.get(run, ""))
        if holder == run or not free:
            return holder == run
        if holder is not None:
            if not (self.can_move and forked_at < self.forked_at.get(holder, "")):
                return False
            self.taken_from.setdefault(run, set()).add(holder)
        self.holders[name] = run
        return True
