"""The report stage: from a ticket and the results so far to the summary, the comment and the labels."""

import json
from typing import get_args

from reprobot.action.artifacts import Errand, read_errand, read_results
from reprobot.action.job import Job
from reprobot.action.publishing import publish
from reprobot.conversation.evidence import Evidence
from reprobot.conversation.ticket import Ticket
from reprobot_core.errors import Fault
from reprobot_core.vocabulary import Device

# Seconds in which any job that read the comment before we wrote it will have written its own.
_SETTLING = 15


def report(job: Job, *, serialised: bool) -> None:
    errand = read_errand(job.folder, job.required("REPROBOT_TICKET"))
    ticket, evidence = errand.ticket, _gather(job, errand)
    # Before any request, so that a failure of GitHub's loses nothing.
    _keep(job, ticket, evidence)
    if ticket.dry_run:
        job.say("This is a dry run: the result is in the summary and the artifact, and nothing was posted.")
        return
    repository = job.connect()
    url, latest = publish(job, repository, ticket, evidence)
    if not serialised:
        job.sleep(_SETTLING)
        url, latest = publish(job, repository, ticket, evidence)
    if latest is not evidence:
        _keep(job, ticket, latest)
    job.output("comment-url", url)


def _gather(job: Job, errand: Errand) -> Evidence | None:
    if not errand.plan:
        return None
    after = job.required("REPROBOT_DEVICE")
    ended: set[Device] = {device for device in get_args(Device) if device == after}
    if not ended:
        raise Fault(f"The input `device` is `{after}`", "Make it cpu or cuda.")
    results = []
    for device in errand.ticket.devices:
        try:
            if found := read_results(job.folder, errand.ticket, device):
                results.append(found)
        except Fault as fault:
            job.annotate("warning", str(fault))
            ended.add(device)
    return Evidence(errand.ticket, errand.plan, tuple(results), frozenset(ended))


def _keep(job: Job, ticket: Ticket, evidence: Evidence | None) -> None:
    result = evidence.text() if evidence else ticket.reason
    if text := "\n\n".join(filter(None, (result, ticket.listing))):
        job.summarise(f"## Issue {ticket.issue}\n\n{text}")
        (job.folder / "comment.md").write_text(f"{text}\n", encoding="utf-8")
    if evidence:
        job.output("verdict", evidence.verdict.name)
        job.output("causes", json.dumps(evidence.verdict.causes))
        job.output("pending", json.dumps(evidence.verdict.pending))
