"""Tables and pages that render the results of jobs."""
