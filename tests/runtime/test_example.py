import doctest

import onnxdoctor.runtime


def test_the_example_in_the_package_docstring_runs():
    failed, attempted = doctest.testmod(onnxdoctor.runtime, verbose=False)
    assert attempted and not failed
