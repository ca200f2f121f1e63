from .gate import Gate as Gate
from .gate import Verdict as Verdict
from .web.middleware import FlyGate as FlyGate
from .web.wsgi import FlyGateWSGI as FlyGateWSGI
