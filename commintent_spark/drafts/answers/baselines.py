"""Three rules of thumb."""

from commintent_spark.drafts.answers import reasons
from commintent_spark.drafts.answers.precedents import Precedents
from commintent_spark.drafts.features import Features
from commintent_spark.drafts.method import Method
from commintent_spark.kernels.arrays import Floats


class MostAnswers(Method):
    """Their share of the answers, with each halved for every 14 days of its question's age."""

    weighing = ("any", 14)

    def score(self, features: Features) -> Floats:
        return Precedents.of(features).answered(features.candidates).share(*self.weighing)

    def explain(self, features: Features) -> list[str]:
        return reasons.lately(features)


class MostAnswersInGroup(MostAnswers):
    weighing = ("here", 14)


class SimilarQuestions(MostAnswers):
    """Each answer counts by the square of its question's similarity, halved for every 60 days."""

    weighing = ("like2", 60)

    def explain(self, features: Features) -> list[str]:
        return reasons.similar(features)
