import multiprocessing

import pytest

from kerassent import KerassentError
from kerassent.inference.saved_model import Export


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("reload_export", [False, True])
def test_forked_child_raises_instead_of_hanging(toy_run, reload_export):
    export = Export(toy_run("lstm").path)
    fields = {"text": ["The tea was cold."], "aspect": ["tea"]}
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def run_in_child():
        child_export = Export(export.path) if reload_export else export
        try:
            child_export.run("serving_default", fields)
        except KerassentError as error:
            sender.send(str(error))

    child = context.Process(target=run_in_child)
    child.start()
    try:
        assert receiver.poll(timeout=30) and "'spawn'" in receiver.recv()
    finally:
        child.kill()
        child.join()
    assert len(export.run("serving_default", fields)) == 1
