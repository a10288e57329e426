"""`repair` on random PyTorch programs that were traced with a size as a number."""

from tests.repair.programs import outcome, programs


def test_no_written_model_is_wrong_and_outputs_at_another_size_cure_most(tmp_path):
    chosen, path = [*programs(12, seed=7)], tmp_path / "out.onnx"
    alone, guided = (
        [outcome(p, path, with_outputs=has)[0] for p in chosen] for has in (False, True)
    )
    assert "wrong" not in (*alone, *guided)
    assert guided.count("cured") >= 0.8 * len(chosen)
