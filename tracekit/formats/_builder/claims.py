"""Which run counts each reply that logs copy from each other."""

from dataclasses import dataclass, field


@dataclass
class Claims:
    """Those of one format."""

    # By name, the run that holds it.
    holders: dict[str, str] = field(default_factory=dict)
    # By run, when it was forked. An original has no time, which sorts first.
    forked_at: dict[str, str] = field(default_factory=dict)
    # Only one writer for all runs can take a stored call out of a fork again.
    can_move: bool = False
    # By run, the forks that it has taken names from.
    taken_from: dict[str, set[str]] = field(default_factory=dict)

    def claim(self, run: str, name: str, free: bool, forked_at: str) -> bool:
        forked_at = self.forked_at[run] = max(forked_at, self.forked_at.get(run, ""))
        holder = self.holders.get(name)
        if holder == run or not free:
            return holder == run
        if holder is not None:
            if not (self.can_move and forked_at < self.forked_at.get(holder, "")):
                return False
            self.taken_from.setdefault(run, set()).add(holder)
        self.holders[name] = run
        return True
