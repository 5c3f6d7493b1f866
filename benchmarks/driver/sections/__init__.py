"""The sections of the report. Each is a function from a Plan to its Findings."""
