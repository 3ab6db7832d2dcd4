"""What a run of the command line printed, and how it ended."""

import json
import os
from dataclasses import dataclass


@dataclass
class CommandResult:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        return self.out + self.err

    @property
    def paths(self):
        return [os.fsencode(each["path"]) for each in self.json]

    def checked(self, code):
        assert "Traceback" not in self.err
        assert "went wrong inside" not in self.err
        assert self.code == code, self.out + self.err
        return self
