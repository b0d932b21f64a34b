"""Which cache slot holds which token, with every shared prefix stored once."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable, Sequence

# No token lives here. It is the parent of first tokens, and takes writes that are not wanted.
SCRATCH_SLOT = 0

# Old prefixes are kept in proportion to the most tokens ever held, not up to the whole budget.
# Those from before the engine last stood idle are less likely to be asked for again.
_KEPT_WHILE_BUSY, _KEPT_AFTER_A_PAUSE = 2.0, 1.1
_ALWAYS_KEPT = 4096


class PrefixTree:
    """A token is known by its key and the slot of the token before it.

    A slot that no row holds stays findable until its space is needed, oldest first. Rows release
    their slots last to first, so a token never outlives the one before it.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._slot_of: dict[tuple[int, Hashable], int] = {}
        self._name_of: list[tuple[int, Hashable]] = [(SCRATCH_SLOT, None)]
        self._holders = [0]
        self._idle: OrderedDict[int, int] = OrderedDict()  # each with the pauses before its release
        self._pauses = 0
        self._most_held = 0

    @property
    def size(self) -> int:
        """One more than the highest slot in use."""
        return len(self._holders)

    @property
    def held(self) -> int:
        return self.size - 1 - len(self._idle)

    @property
    def room(self) -> int:
        return self.capacity - self.held

    def hold_prefix(self, keys: Iterable[Hashable]) -> list[int]:
        """Hold the slots of the longest known start of `keys`."""
        slots = []
        slot = SCRATCH_SLOT
        for key in keys:
            if not (slot := self._slot_of.get((slot, key), SCRATCH_SLOT)):
                break
            self._hold(slot)
            slots.append(slot)
        return slots

    def hold_next(self, slots: Sequence[int], key: Hashable) -> tuple[int, bool]:
        """Hold the slot of the token after `slots`, and say whether it is still to be computed."""
        name = (slots[-1] if slots else SCRATCH_SLOT, key)
        is_new = name not in self._slot_of
        if is_new:
            self._slot_of[name] = self._vacate()
            self._name_of[self._slot_of[name]] = name
        slot = self._slot_of[name]
        self._hold(slot)
        return slot, is_new

    def release(self, slots: Sequence[int]) -> None:
        self._most_held = max(self._most_held, self.held)
        for slot in reversed(slots):
            self._holders[slot] -= 1
            if not self._holders[slot]:
                self._idle[slot] = self._pauses
        if not self.held:
            self._pauses += 1

    def _hold(self, slot: int) -> None:
        self._holders[slot] += 1
        self._idle.pop(slot, None)

    def _vacate(self) -> int:
        if self._idle and self.size > min(self.capacity, self._worth_keeping()):
            slot, _ = self._idle.popitem(last=False)
            del self._slot_of[self._name_of[slot]]
            return slot
        self._holders.append(0)
        self._name_of.append((SCRATCH_SLOT, None))
        return self.size - 1

    def _worth_keeping(self) -> float:
        paused_since_oldest = next(iter(self._idle.values())) < self._pauses
        factor = _KEPT_AFTER_A_PAUSE if paused_since_oldest else _KEPT_WHILE_BUSY
        return max(_ALWAYS_KEPT, factor * self._most_held)
