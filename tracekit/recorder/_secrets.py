"""Keys that must not leak from what a server sends back."""

# Anything shorter is a placeholder for a local server, and replacing it would mangle plain words.
_SHORTEST_SECRET = 8


class Secrets:
    def __init__(self, *secrets: str | None) -> None:
        self._secrets: frozenset[str] = frozenset()
        self.add(*secrets)

    def add(self, *secrets: object) -> None:
        for secret in secrets:
            if isinstance(secret, str) and len(secret) >= _SHORTEST_SECRET:
                # JSON may escape a slash.
                self._secrets |= {secret, secret.replace("/", "\\/")}

    def may_be_cut_off(self, text: str) -> bool:
        """Whether the text ends in the first part of a secret."""
        return any(text.endswith(each[:n]) for each in self._secrets for n in range(1, len(each)))

    def cut(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return text
