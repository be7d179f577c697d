from analysis.models.analyses import Analysis
from analysis.queries.analyses import ANALYSES
from seal_platform.errors import BadInput


def numbered_analysis(number: int) -> Analysis:
    if found := ANALYSES.filter(pk=number).first():
        return found
    raise BadInput(f"There is no analysis {number}. Its number is in its page's address, after /analyses/.")
