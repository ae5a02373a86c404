"""The report stage: writes the results to the job's summary, the comment and the labels."""
