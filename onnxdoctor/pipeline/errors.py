"""Why a sample gets no answer. The text of each says the cause."""


class UnknownTaskError(Exception):
    """The graphs may be sound, but what they are for, or how they are fed, is not known."""


class NoAnswerError(Exception):
    """A graph fails on the sample, or cannot take what is made for it."""
