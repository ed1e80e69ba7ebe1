import subprocess
import sys

import pytest
import timm

from lpbench import UserError
from lpbench_plugins.backbones import timm_names
from lpbench_plugins.backbones.timm_backbone import Timm


@pytest.fixture(params=["registry", "source"])
def either_list(request, monkeypatch):
    if request.param == "source":
        monkeypatch.delitem(sys.modules, "timm")


def test_the_scan_accepts_all_that_timm_lists():
    scanned = timm_names.scanned_names()
    names = {*timm.list_models(), *timm.list_models(include_tags=True), *timm.models.get_deprecated_models()}
    assert names - set(scanned) == set()
    assert [name for name in names if timm.is_model_pretrained(name) and not scanned[name]] == []
    assert [name for name in scanned if not timm.is_model(name)] == []


@pytest.mark.usefixtures("either_list")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "resnett18"}, "Did you mean 'resnet18'"),
        ({"model": "resnet18.a1_in1"}, "Did you mean 'resnet18.a1_in1k'"),
        ({"model": "efficientnet_b0_gn"}, "no pretrained weights.*pretrained: false"),
        ({"model": "hf-hub:timm/resnet18.a1_in1k"}, "not a timm name"),
        ({"checkpoint": "absent.pt"}, "no checkpoint file at .*absent.pt"),
        ({"options": {"num_classes": 3}}, "'num_classes' can't be among"),
    ],
)
def test_check_refuses(options, message):
    with pytest.raises(UserError, match=message):
        Timm(**options).check()


def test_check_imports_neither_torch_nor_timm():
    code = (
        "import sys; from lpbench_plugins.backbones.timm_backbone import Timm\n"
        "Timm().check(); Timm(model='efficientnet_b0_gn', pretrained=False).check()\n"
        "print(sorted({'torch', 'timm'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
