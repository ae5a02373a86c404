"""The stages of the action that run on GitHub's machines: `plan` before the runners, and `report` after them."""
