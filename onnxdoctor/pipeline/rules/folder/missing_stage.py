"""`modules.json` lists a stage, such as pooling, that the graph does not hold.

sentence-transformers exports only the transformer, and runs the later stages in Python. Whoever
runs the graph in another way gets a vector for each token, and not the sentence's embedding. `run`
applies the listed stages when it shows answers.

## How to mend it

Export the whole model, as `optimum-cli export onnx --library-name sentence_transformers` does, or
apply the stages to the output yourself. If only sentence-transformers loads the folder, ignore
this rule.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.model.findings import Finding
from onnxdoctor.pipeline.member import Member
from onnxdoctor.pipeline.settings_files import (
    MODULES,
)
from onnxdoctor.pipeline.stages import stages_lacking
from onnxdoctor.support.wording import series


def check(member: Member) -> Iterator[Finding]:
    if not member.is_lead or not (lacking := stages_lacking(member.ends, member.settings)):
        return
    output, stages = lacking
    if stages:
        listed = series(f"{stage.kind} (`{stage.folder}`)" for stage in stages)
        message = (
            f"`{MODULES}` lists {listed}, which `{member.file.name}` does not hold: it ends at "
            f"`{output}`, {member.ends.outputs[output]}"
        )
        cure = "export the whole model, or apply these stages to the output yourself"
        yield member.finding(MISSING_STAGE, message, cure, output)


MISSING_STAGE = Rule(__name__, WARNING, check)
