"""What a denied client is told, and Continue, which lets a wrongly denied person in."""

from flygate.web.denial.continuing import CONTINUE_PATH
from flygate.web.denial.denials import Denials

__all__ = ["CONTINUE_PATH", "Denials"]
