"""What can be said of a post before it is sent: the history that it is asked against, and the models that ask.

Only ``timeline``, ``threads``, ``cases``, ``lessons``, ``batch``, ``unanswered`` and the ``*training`` modules
use Spark.
"""
