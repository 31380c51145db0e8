"""How much a lead counts. There are three grades, set by the kind of evidence and never fitted."""

STRONG = 0.5  # something went wrong at this step, and was never fixed
FAIR = 0.3  # something is wrong or doubtful at this step, though it may not be the first mistake
WEAK = 0.15  # a sign that points here, and often has an innocent explanation

LATER = 0.5  # an origin is the earliest mistake, so each further lead of a rule counts half
