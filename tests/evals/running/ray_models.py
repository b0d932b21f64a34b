"""Models for Ray workers, which import this file, so it imports little."""

import os
import signal
from pathlib import Path

from tts_graph.backends.base import BackendError
from tts_graph.backends.scripted import ScriptedModel


class Loader:
    """A model's name is a folder. Each file in it named die-* kills one worker, on question 5."""

    def backend(self, name):
        if not Path(name).is_dir():
            raise BackendError(f"cannot load the model {name}")

        def reply(request):
            if "Which is 5?" in request.messages[0].text:
                for order in Path(name).glob("die-*"):
                    order.unlink()
                    os.kill(os.getpid(), signal.SIGKILL)
            return f"{os.getpid()} <answer>A</answer>"

        return ScriptedModel(reply, name=name, seconds=0.05, record=False)
