from my_tracker import MyTracker

from trackproof.pytest_plugin import invariant_tests

test_my_tracker = invariant_tests(MyTracker)
