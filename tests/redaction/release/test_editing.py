import pytest

from redaction.release.editing import Text
from redaction.release.passes import TwoPasses
from runkit.errors import UserError


@pytest.mark.parametrize("second_reading", [["Call 617-555-0142"], ["No complaints", "One more note"]])
def test_an_input_that_changes_between_the_passes_is_refused(masker, second_reading):
    def walk(editor, is_final_pass):
        for text in second_reading if is_final_pass else ["No complaints"]:
            editor.deidentify(Text("", text))

    with TwoPasses(masker) as passes, pytest.raises(UserError, match="input changed"):
        passes.run(walk)
