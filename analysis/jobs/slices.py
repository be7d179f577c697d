from analysis.actions.embeddings import embed_new
from analysis.actions.slices import DescriptionParams, add
from analysis.queries.analyses import ANALYSES
from analysis.queries.frames import load_frame
from seal_analysis.slices import handmade
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.projects.access import find


def describe(context: JobContext[DescriptionParams]) -> dict[str, object]:
    analysis, description = find(ANALYSES, context.params.analysis), context.params.description
    context.progress(note="Reading the description")
    frame = load_frame(analysis)
    query = None
    # New text cannot be put in the space of a file's own embedding column.
    if not analysis.embedding.startswith("column:"):
        query = embed_new(analysis.run, analysis.embedding, [description])[0]
    context.progress(note="Testing the slice")
    rule = handmade.described(frame, description, query, context.params.breadth)
    assert context.user is not None
    made = add(context.user, analysis, frame, rule, "description", name=description)
    return {"slice": made.pk, "url": made.get_absolute_url()}


KINDS = [JobKind(DescriptionParams, describe)]
