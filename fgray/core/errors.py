"""The error that a user can mend."""


class FgrayError(Exception):
    """A mistake in the input or settings. The message gives the cause and the mend in a line or two."""
