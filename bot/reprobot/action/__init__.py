"""The hosted stages of the action. `plan` turns an event into tickets, and `report` turns results into the comment."""
