"""The generator of java.util.Random, on which Weka's published results depend."""

_MULTIPLIER, _INCREMENT, _MODULUS = 0x5DEECE66D, 11, 2**48


class JavaRandom:
    """
    >>> generator = JavaRandom(42)
    >>> [generator.next_int(10) for _ in range(3)]
    [0, 3, 8]
    """

    def __init__(self, seed: int) -> None:
        self._state = (seed ^ _MULTIPLIER) % _MODULUS

    def next_bits(self, count: int) -> int:
        self._state = (self._state * _MULTIPLIER + _INCREMENT) % _MODULUS
        return self._state >> (48 - count)

    def next_int(self, bound: int) -> int:
        """A whole number from 0 to ``bound - 1``."""
        bits = self.next_bits(31)
        if bound.bit_count() == 1:
            return (bound * bits) >> 31
        while bits - bits % bound + bound > 2**31:  # The last, partial run of remainders would bias the draw.
            bits = self.next_bits(31)
        return bits % bound
