"""English words that say nothing about a topic. Keyword names and token tables skip them."""

_WORDS = """
a about above across actually after again against ago all almost along already also although always am among an and
another any anyone anything anyway are aren't around as at away back be became because become been before being
below between both but by ca came can can't cannot cant come comes could couldn't did didn didn't didnt do does doesn
doesn't doesnt doing don don't done dont down during each either else enough especially etc even ever every everyone
everything few for from further get gets getting give given go goes going gone got had hadn't has hasn't have haven't
having he he'd he's her here here's hers herself him himself his how however i i'd i'll i'm i've if im in instead into
is isn isn't it it'll it's its itself ive just know least less let let's like ll lot lrb made make makes many may maybe
me might more most much must my myself n't need neither no nor not nothing now of off often oh on once one only onto or
other others our ours ourselves out over own per perhaps please probably put quite rather re really rrb said same say
says see seem seemed seems several she she's should shouldn't since so some someone something sometimes still such
sure take tell than that that's thats the their theirs them themselves then there there's these they they'd they'll
they're they've thing things think this those though through thus to told too took toward two under until up upon us
ve very via want wanted was wasn't way we we'd we'll we're we've well went were weren't what what's whatever when where
whether which while who who's whole whom whose why will with within without won't would wouldn't yes yet you you'd
you'll you're you've your yours yourself
"""

STOP_WORDS = frozenset(_WORDS.split())
