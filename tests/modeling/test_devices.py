"""Choosing a device, with a stand-in for the GPU."""

from unittest.mock import Mock

import pytest
import torch

import sessrec
from sessrec.modeling import devices
from tests import logs

NO_CODE = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture
def first_operation(monkeypatch):
    """PyTorch finds a GPU, and this is what happens when something runs on it."""
    ones, operation = torch.ones, Mock(return_value=torch.ones(2, 2))

    def anywhere(*size, **options):
        return (operation if options.get("device") == "cuda" else ones)(*size, **options)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", anywhere)
    devices._gpu_fault.cache_clear()
    yield operation
    devices._gpu_fault.cache_clear()


def test_a_gpu_that_works_is_taken_and_tried_once(first_operation):
    assert devices.choose_device("cpu").type == "cpu" and not first_operation.called
    assert [devices.choose_device(name).type for name in ("auto", "cuda")] == ["cuda", "cuda"]
    assert first_operation.call_count == 1


@pytest.mark.parametrize("kind", [RuntimeError, torch.cuda.DeferredCudaCallError])
def test_a_gpu_that_the_build_cannot_drive_is_passed_over_or_refused(first_operation, kind):
    first_operation.side_effect = kind(f"{NO_CODE}\nFor debugging consider ...")
    sessrec.import_log(logs.frame(*logs.ring(20)), name="shop")
    with pytest.warns(UserWarning, match=f"{NO_CODE}.*run on the CPU"):
        run = sessrec.train("shop", name="run", model="sknn")
    assert run.info.device.startswith("CPU")
    with pytest.raises(sessrec.SessrecError, match=rf"\({NO_CODE}\)\. Use --device cpu, or"):
        devices.choose_device("cuda")


@pytest.mark.filterwarnings("error")
def test_no_gpu_is_no_news_unless_one_was_asked_for(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert devices.choose_device("auto").type == "cpu"
    with pytest.raises(sessrec.SessrecError, match="finds no CUDA GPU"):
        devices.choose_device("cuda")
