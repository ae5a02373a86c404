import pytest

from reprobot_runner.sandboxes.gpus import parse

LISTING = """<nvidia_smi_log><driver_version>580.1</driver_version><cuda_version>13.0</cuda_version>
<gpu><product_name>H100</product_name><uuid>GPU-aaaa</uuid><minor_number>3</minor_number></gpu>
<gpu><product_name>L4</product_name><uuid>GPU-bbbb</uuid><minor_number>0</minor_number></gpu>
</nvidia_smi_log>"""


@pytest.mark.parametrize(
    ("visible", "expected"), [(None, [0, 1]), ("", []), ("-1", []), ("1", [1]), ("1, 0", [0, 1]), ("GPU-bb", [1])]
)
def test_the_runners_own_choice_of_gpus_holds(visible, expected):
    assert [gpu.index for gpu in parse(LISTING, visible)] == expected


def test_the_device_node_is_not_the_index():
    assert [(gpu.minor, gpu.kind) for gpu in parse(LISTING, None)] == [("3", "H100 580.1"), ("0", "L4 580.1")]


def test_what_decides_a_builds_fit_is_read_or_left_unknown():
    found = parse(LISTING, None, "GPU-bbbb, 8.9\nGPU-aaaa, [N/A]\n")
    assert [(gpu.driver_cuda, gpu.capability) for gpu in found] == [("13.0", ""), ("13.0", "8.9")]
