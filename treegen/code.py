"""Text that is safe to place in generated source."""


class Code(str):
    """A string that a language's own escaping made, or that treegen wrote itself.

    Any operation on it gives a plain `str` again, which templates refuse to print.
    """

    __slots__ = ()
