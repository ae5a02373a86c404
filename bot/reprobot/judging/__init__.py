"""Works out the verdict from what the runners saw."""
