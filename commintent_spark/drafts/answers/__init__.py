"""Who will answer a question: a post that opens a thread."""

METHODS = {
    "ranker": "ranker.AnswerRanker",
    "most-answers": "baselines.MostAnswers",
    "most-answers-in-group": "baselines.MostAnswersInGroup",
    "similar-questions": "baselines.SimilarQuestions",
}
"""Each method's class, by name, so that ``--help`` imports none of them."""

PROXIMITY = "proximity"
"""The first paper's. It needs every post, which no model keeps, so it is only evaluated."""
EVALUATED = (*METHODS, PROXIMITY)
ANSWER_DAYS = 7
"""Each other person who posts in its thread within this many days has answered it."""
ASKED_FOR_EACH = 3
"""How many people an unanswered question is sent to, by default."""
