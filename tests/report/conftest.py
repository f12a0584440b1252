from tests.cli.conftest import in_an_empty_folder  # noqa: F401
from tests.evaluation.scoring.conftest import LOOK_UP, REFUND, transcript

MARKUP = '</script><!--<img src="x" onerror="document.title=1"><b>$data</b>'
INVENTED = ("refund", {"order_id": "A-7342", "amount": 59.9}, "Error: no such order")
RUNS = [
    transcript(LOOK_UP, REFUND, "I have refunded 59.90.", id="healthy"),
    transcript(LOOK_UP, INVENTED, "Sorry, the refund failed.", id="invented"),
    transcript(
        (MARKUP, {MARKUP: MARKUP}, MARKUP), f"{MARKUP}\u202e\ud800", id=MARKUP, request=MARKUP
    ),
]
