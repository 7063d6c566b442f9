"""The search without its child process, whose start would take most of the zoo's time."""

from trackproof.harness.check.declarations import Declarations, selected
from trackproof.harness.check.judging import Judge
from trackproof.harness.check.search import EFFORTS, Search
from trackproof.trackers.loading import TrackerSpec


class Direct:
    def __init__(self, tracker, declared):
        self.judge = Judge(TrackerSpec(tracker), declared)
        self.steps = self.work = self.deaths = 0
        self.broken = {}

    def call(self, function, *arguments):
        answer = function(self.judge, *arguments)
        usage = self.judge.settle()
        self.steps += usage.steps
        self.work += usage.work
        self.broken |= usage.broken
        return answer


def search(tracker, only=None, *, seed=0, effort="default", vary=False, **declared):
    direct = Direct(tracker, Declarations(**declared))
    found = Search(direct, selected([], only), EFFORTS[effort])
    for source in found.sources():
        found.explore(source, seed)
    if vary:
        found.vary_settings()
    found.follow_up()
    return found
