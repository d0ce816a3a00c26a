"""An independent check of a hierarchy against its input.

This package shares only input conversion and the metrics' plain formulas with the builders. It
has its own merge levels, neighbour search and motif enumeration, so that one fault cannot hide in
both the answer and its proof.
"""

from tanglewood._proof.claim import VerificationError
from tanglewood._proof.verifying import Proof, verify

__all__ = ["Proof", "VerificationError", "verify"]
