"""Users' own networks on images, sequences and tokens, in every command."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

import faithprop as fp
from faithprop.errors import ModelError, UsageError
from faithprop.render.maps import maps_of
from faithprop.render.markdown import markdown_of
from faithprop.render.page import page_of
from faithprop.runs.gate.running import Gate
from faithprop.storage.config import Config

torch = pytest.importorskip("torch")
nn = torch.nn

MARGIN = {"output": "margin", "label": 1}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def cnn(middle=nn.ReLU, pool=nn.AvgPool2d):
    head = nn.AdaptiveAvgPool2d(3), nn.Flatten(), nn.Linear(36, 3)
    return nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), middle(), pool(2), *head).eval()


def images(count=4, side=12):
    return torch.randn(count, 3, side, side)


def gradients(forward, inputs, labels=1):
    inputs = inputs.detach().clone().requires_grad_()
    return torch.autograd.grad(forward(inputs)[range(len(inputs)), labels].sum(), inputs)[0]


def path_sums(forward, inputs, start=0.0, steps=200):
    points = (start + (inputs - start) * (at + 0.5) / steps for at in range(steps))
    return sum(gradients(forward, each) for each in points) * (inputs - start) / steps


def audit(scores, net, inputs, layer=None, **options):
    model = fp.Model.from_torch(net, logits=True, layer=layer)
    return fp.audit(scores, model, inputs, **MARGIN | options)


def negated(q):
    return -gradients(q.torch_logits, torch.tensor(q.x[None]), q.label)[0]


class Reader(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.embed, self.top = nn.Embedding(50, width), nn.Linear(width, 3)
        self.attend = nn.TransformerEncoderLayer(width, 2, 16, activation="gelu", batch_first=True)

    def rest(self, embedded, mask):
        states = self.attend(embedded, src_key_padding_mask=mask == 0)
        return self.top((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))

    def forward(self, input_ids, attention_mask):
        return SimpleNamespace(logits=self.rest(self.embed(input_ids), attention_mask))


def texts(width):
    """The network, its data, the embeddings, and the rest of the network."""
    net, mask = Reader(width).eval(), (torch.arange(6) < torch.tensor([[6], [3], [4]])).long()
    data = {"input_ids": torch.randint(1, 50, (3, 6)) * mask, "attention_mask": mask}
    return net, data, net.embed(data["input_ids"]).detach(), lambda each: net.rest(each, mask)


@pytest.mark.parametrize("side", [6, 48])
def test_one_wrong_pixel_is_located(side):
    net, inputs = cnn(), images(side=side)
    maps = gradients(net, inputs)
    assert audit(maps, net, inputs).ok
    maps[2, 1, 4, 5] += 0.1 * maps[2].abs().max()
    report = audit(maps, net, inputs)
    assert report["quantitative"].rows.tolist() == [2]
    assert list(report.by_feature) == ["x[1,4,5]"]
    assert len(json.dumps(report.to_dict())) < 20_000


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda net, x: gradients(net, x).flip(1), "permuted-features"),
        (lambda net, x: gradients(net, x).transpose(2, 3), "permuted-features"),
        (lambda net, x: gradients(net, x, 2), "wrong-class"),
        (lambda net, x: gradients(net, x).abs(), "absolute-value"),
        (lambda net, x: torch.stack([g / g.abs().max() for g in gradients(net, x)]), "normalised"),
    ],
)
def test_the_causes_of_wrong_maps(slip, cause):
    net, inputs = cnn(), images()
    assert audit(slip(net, inputs), net, inputs)["quantitative"].counterexample.cause == cause


def test_a_factor_that_equals_the_images_scale_is_no_change_of_units():
    net, inputs = cnn(), 2 * images(side=6)
    example = audit(2 * gradients(net, inputs), net, inputs)["quantitative"].counterexample
    assert example.cause == "constant-factor"


@pytest.mark.parametrize("summed", [False, True])
def test_the_causes_of_wrong_path_integrals(summed):
    net, inputs, starts = cnn(nn.Tanh), 3 * images(3), images(3)
    few, paired = path_sums(net, inputs, steps=2), path_sums(net, inputs, starts, 50)
    for sums, background, cause in ((few, 0, "few-steps"), (paired, starts, "paired-background")):
        options = {"suite": "integrated-gradients", "background": background}
        report = audit(sums.sum(1) if summed else sums, net, inputs, **options)
        assert report["integrated-gradients"].counterexample.cause == cause


def test_a_class_for_each_row_and_files(tmp_path):
    net, inputs, labels = cnn(), images(), torch.tensor([0, 2, 1, 2])
    files = {"scores": gradients(net, inputs, labels), "data": inputs, "labels": labels}
    for name, tensor in files.items():
        np.save(tmp_path / name, tensor.numpy())
    scores, data, classes = (str(tmp_path / f"{name}.npy") for name in files)
    assert audit(scores, net, data, label=classes).ok
    assert audit(scores, net, data, label=[0, 2, 2, 2])["quantitative"].rows.tolist() == [2]
    with pytest.raises(UsageError, match="the data has 4 rows"):
        audit(scores, net, data, label=labels[:3])
    with pytest.raises(UsageError, match=r"each input has shape \(3, 12, 12\)"):
        audit(files["scores"].permute(0, 2, 3, 1), net, data)


@pytest.mark.parametrize("flat", [False, True])
def test_ties_in_a_max_pool_excuse_only_their_own_pixels(flat):
    net, inputs = cnn(pool=nn.MaxPool2d), images(side=6 if flat else 12)
    inputs[:, :, :3] = 0
    if flat:
        net, inputs = nn.Sequential(nn.Unflatten(1, (3, 6, 6)), net).eval(), inputs.flatten(1)
    maps = gradients(net, inputs)
    # A tenth of the tolerance takes the scores past the screens.
    assert audit(maps * 1.0001, net, inputs).ok
    assert audit(-maps, net, inputs)["qualitative"].violated == len(inputs)


def test_ties_may_be_broken_in_any_way_and_widen_no_other_pixels_allowance():
    net, inputs = cnn(nn.Tanh, nn.MaxPool2d).double(), images(3, 24).double()
    inputs[:, :, :14] = 0
    maps = gradients(net, inputs + 1e-12 * torch.randn_like(inputs))
    assert audit(maps, net, inputs).ok
    assert audit(maps * 1.01, net, inputs)["quantitative"].violated == len(inputs)


def test_a_unit_that_switches_in_float32_is_no_violation():
    class Tipped(nn.Module):
        def forward(self, x):
            unit = (x[:, 0, 0, :1] + 1e-9) - 1  # off in float32, and on in float64
            return x.flatten(1).tanh().sum(1, keepdim=True) + 0.01 * unit.relu()

    inputs = images()
    inputs[:, 0, 0, 0] = 1
    inputs = inputs.double() + 1e-8 * 5
    maps = gradients(Tipped(), inputs.float(), 0) * 1.0001
    report = audit(maps, Tipped().eval(), inputs)
    assert report.ok
    assert "of the largest would show" in str(report)


def test_a_wrong_derivative_in_a_large_model_is_found_by_halving():
    class Leaky(nn.Module):
        def forward(self, x):
            return x.flatten(1).tanh().sum(1, keepdim=True) + 3 * x[:, 2, 7, 1:2].detach()

    inputs = images()
    report = audit(gradients(Leaky(), inputs, 0), Leaky().eval(), inputs)
    assert report["quantitative"].violated == len(inputs)
    assert list(report.by_feature) == ["x[2,7,1]"]


@pytest.mark.parametrize("width", [8, 64])
def test_tokens_with_masks(width):
    net, data, embedded, rest = texts(width)
    slopes = gradients(rest, embedded)
    assert audit(slopes, net, data, net.embed).ok
    assert audit(lambda q: -negated(q), net, data, "embed").ok
    unmasked = gradients(lambda each: net.rest(each, torch.ones(3, 6)), embedded)
    assert audit(unmasked, net, data, net.embed)["quantitative"].rows.tolist() == [1, 2]

    sums, options = (slopes * embedded).sum(-1), {"suite": "input-x-gradient"}
    assert audit(sums, net, data, net.embed, **options).ok
    assert audit(lambda q: (-negated(q).numpy() * q.x).sum(-1), net, data, "embed", **options).ok
    sums[1, 2] += 0.2 * sums[1].abs().max()
    assert list(audit(sums, net, data, net.embed, **options).by_feature) == ["token 2"]
    with pytest.raises(UsageError, match="slopes cannot be summed"):
        audit(sums, net, data, net.embed)


def test_integrated_gradients_of_tokens_against_padding():
    net, data, embedded, rest = texts(64)
    padding = torch.zeros(1, 6, dtype=torch.long)
    options = {"suite": "integrated-gradients", "background": padding}
    start = net.embed(padding).detach()
    for steps, ok in ((100, True), (2, False)):
        sums = path_sums(rest, embedded, start, steps).sum(-1)
        assert audit(sums, net, data, net.embed, **options).exit_code == (0 if ok else 1)


def without_each(forward, ids, token):
    with torch.no_grad():
        hidden = [forward(ids.index_fill(1, torch.tensor(at), token)) for at in range(ids.shape[1])]
        return (forward(ids) - torch.stack(hidden))[..., 1].T


def test_a_number_as_the_background_of_tokens():
    net, data, *_ = texts(8)

    def audited(token, background):
        mask = data["attention_mask"]
        drops = without_each(lambda ids: net(ids, mask).logits, data["input_ids"], token)
        return audit(drops, net, data, net.embed, suite="occlusion", background=background)

    for report in (audited(7, 7), audited(0, [0] * 6)):
        assert report.ok
        assert not report.notes
    assert "which token 0's is not" in audited(0, 0).notes[0]


@pytest.mark.parametrize(("label", "classes"), [(1, ()), (None, (3,))])
def test_reference_values_have_the_inputs_shape(label, classes):
    net, inputs = cnn(), images(2, 6)
    model = fp.Model.from_torch(net, logits=True)
    claim = {"suite": "input-x-gradient", "output": "margin", "label": label}
    found = fp.reference_values(model, inputs, **claim)
    assert (found.shape, found.data.shape) == ((*inputs.shape, *classes), inputs.shape)
    of_class_1 = found.values[..., 1] if classes else found[:].values
    np.testing.assert_allclose(of_class_1, gradients(net, inputs) * inputs, atol=1e-6)
    assert fp.audit(found, model, inputs, **claim).ok
    with pytest.raises(fp.FaithpropError, match="other rows than the data: in row 0"):
        fp.audit(found, model, inputs.flip(0), **claim)


def test_reference_values_use_each_rows_own_mask():
    net, data, _, _ = texts(2)
    model = fp.Model.from_torch(net, logits=True, layer=net.embed)
    claim = {"suite": "occlusion", "background": 0, "label": 1, "output": "margin"}
    assert fp.audit(fp.reference_values(model, data, **claim), model, data, **claim).ok


def test_a_module_that_makes_its_mask_from_the_tokens():
    class Masking(Reader):
        def forward(self, ids):
            return self.rest(self.embed(ids.long()), 1 + (ids > 0).long())

    net, ids = Masking(8).eval(), torch.randint(1, 50, (2, 6))
    drops, options = without_each(net, ids, 0), {"suite": "occlusion", "background": [0] * 6}
    assert "wrap the whole in from_predict" in audit(drops, net, ids, "embed", **options).notes[0]
    whole = fp.Model.from_predict(lambda rows: net(torch.tensor(rows)).detach(), logits=True)
    assert fp.audit(drops, whole, ids, categorical=[*range(6)], **options, **MARGIN).ok


def test_a_list_of_images_and_a_background_and_groups_for_each_channel():
    net, inputs, colour = cnn(), images(2), torch.tensor([0.4, 0.5, 0.6]).view(3, 1, 1)
    channels = torch.arange(3).view(1, 3, 1, 1)
    with torch.no_grad():
        drops = [net(inputs) - net(inputs.where(channels != at, colour)) for at in range(3)]
    options = {"suite": "occlusion", "background": colour, "groups": channels}
    assert audit(torch.stack(drops, 1)[..., 1], net, list(inputs), **options).ok


def test_integrated_gradients_along_a_tie():
    net, inputs = cnn(nn.Tanh, nn.MaxPool2d), images(2, 8)
    inputs[:, :, :5] = 1
    sums, options = path_sums(net, inputs), {"suite": "integrated-gradients", "background": 0}
    assert audit(sums, net, inputs, tolerance=0.01, **options).ok
    assert audit(sums.flip(3), net, inputs, tolerance=0.01, **options).exit_code == 1


def test_superpixels_and_what_is_out_of_reach():
    net, inputs = cnn(), images(2, 96)
    patches = (torch.arange(96)[:, None] // 48 * 2 + torch.arange(96) // 48)[None]
    with torch.no_grad():
        drops = [net(inputs)[:, 1] - net(inputs * (patches != at))[:, 1] for at in range(4)]
    scores, options = torch.stack(drops, 1), {"suite": "occlusion", "background": 0 * inputs[0]}
    assert audit(scores, net, inputs, groups=patches, **options).ok
    wrong = audit(scores.flip(1), net, inputs, groups=patches, **options)["occlusion"]
    (mark,) = maps_of(wrong.counterexample)[0].figure.axes[0].lines
    assert {at % 48 for at in mark.get_xydata()[0]} <= {23, 24}
    for suite in ("occlusion", "banzhaf"):
        report = audit(inputs, net, inputs, **options | {"suite": suite})
        assert report.exit_code == 2
        assert "out of reach at this size" in report[suite].reason


@pytest.mark.parametrize(
    ("middle", "training", "words"),
    [
        (nn.Dropout, True, "in training mode"),
        (lambda: nn.BatchNorm2d(4), True, "in training mode"),
        (lambda: nn.BatchNorm2d(4, track_running_stats=False), False, "the rest of the batch"),
    ],
)
def test_a_model_that_is_no_function_of_its_row(middle, training, words):
    net, inputs = cnn(middle).train(training), images()
    with pytest.raises(ModelError, match=words):
        audit(gradients(net, inputs), net, inputs)
    if training:  # An explainer gets a copy that is not.
        assert words in audit(fp.explainers.gradient, net, inputs).notes[0]


@pytest.mark.parametrize(
    "tamper",
    [
        lambda net: net.train(),
        lambda net: net[0].register_forward_hook(lambda layer, x, y: 2 * y),
        lambda net: net[0].weight.data.clamp_(min=0),
    ],
)
def test_what_an_explainer_does_to_its_module_reaches_no_other(tamper):
    model, inputs = fp.Model.from_torch(cnn(nn.Dropout), logits=True), images(1)

    def right(q):
        return -negated(q)

    def tampering(q):
        tamper(q.torch_logits)
        return right(q)

    assert fp.audit(tampering, model, inputs, **MARGIN).exit_code == 1
    assert fp.audit(tampering, model, inputs, reference=right, **MARGIN).exit_code == 1
    assert fp.audit(right, model, inputs, **MARGIN).ok


@pytest.mark.parametrize("include_data", [False, True])
def test_a_saved_case_is_small_and_replays(include_data, tmp_path):
    net, data, *_ = texts(64)
    model = fp.Model.from_torch(net, logits=True, layer=net.embed)
    options = {"properties": "input-x-gradient", "suite": "input-x-gradient", "examples": 2}
    options |= {"model": model, "data": data, "include_data": include_data, "shrink_budget": 0}

    def wrong(q):
        return (negated(q).numpy() * q.x).sum(-1)

    assert fp.check(wrong, case_dir=tmp_path, **options, **MARGIN).exit_code == 1
    (file,) = tmp_path.glob("*.json")
    assert bool(json.loads(file.read_text())["case"]["users_model"]["arguments"]) == include_data
    assert include_data or file.stat().st_size < 2_500
    given = {"model": model} if include_data else {"model": model, "data": data}
    assert fp.replay(file, wrong, **given).status == "still violated"
    assert fp.replay(file, lambda q: -wrong(q), **given).status == "fixed"


def test_the_gate_on_images(tmp_path):
    np.save(tmp_path / "images.npy", images(side=32).numpy())
    (tmp_path / "pyproject.toml").write_text(
        '[tool.faithprop]\nmodel = "net.py:model"\ndata = "images.npy"\nexamples = 6\n'
        'shrink-budget = 0\n[tool.faithprop.explainers]\nmine = "net.py:mine"\n'
    )
    source = (
        f"import faithprop as fp, torch\nfrom {__name__} import cnn\ntorch.manual_seed(0)\n"
        "model = fp.Model.from_torch(cnn(), logits=True)\n"
        "def mine(q): return {} * fp.explainers.gradient(q)\n"
    )
    gate = Gate(Config.find(tmp_path / "pyproject.toml"))
    (tmp_path / "net.py").write_text(source.format(1))
    gate.update()
    assert sum(each.stat().st_size for each in gate.baseline.folder.iterdir()) < 12_000
    assert gate.compare().exit_code == 0
    (tmp_path / "net.py").write_text(source.format(-1))
    assert gate.compare().exit_code == 1


def deep_lift(q):
    attr = pytest.importorskip("captum.attr")
    x, start = torch.tensor(q.x[None], requires_grad=True), torch.tensor(q.background[:1])
    return attr.DeepLift(q.torch_logits).attribute(x, start, q.label)[0]


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate = nn.Sigmoid()

    def forward(self, x):
        return x * self.gate(x)


@pytest.mark.filterwarnings("ignore:Setting forward")
@pytest.mark.parametrize(
    ("middle", "layers"),
    [
        (lambda: nn.Sequential(nn.Tanh(), nn.GELU()), ["1.1"]),
        (lambda: nn.Sequential(Gated(), nn.Tanh()), ["1.0"]),
    ],
)
def test_the_layer_at_fault(middle, layers):
    pytest.importorskip("captum")
    options = {"suite": "contribution", "properties": "completeness", "background": images(1)}
    report = audit(deep_lift, cnn(middle), 3 * images(), **options)
    assert report["completeness"].counterexample.layers == layers
    assert f"the submodule {layers[0]} on its own" in str(report)


def test_no_layer_is_blamed_for_a_fault_that_needs_none():
    assert audit(negated, cnn(), images())["quantitative"].counterexample.layers == []


def test_an_audit_calls_a_batched_explainer_in_batches():
    sizes = []

    @fp.batched
    def right(q):
        sizes.append(len(q.label))
        return gradients(q.torch_logits, torch.tensor(q.x), q.label)

    report = audit(right, cnn(), images(20), label=np.arange(20) % 3)
    assert report.ok
    assert sizes[0] == 16
    assert report["batch-invariance"].held == 5


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (lambda q, of: of(q.label[0]), "among other rows"),
        (lambda q, of: of(q.label) / len(q.x), "on its own"),
        (lambda q, of: of(q.label) + torch.randn(q.x.shape), None),
    ],
)
def test_batch_invariance(slip, words):
    def explain(q):
        torch.manual_seed(q.seed)
        return slip(q, lambda labels: gradients(q.torch_logits, torch.tensor(q.x), labels))

    report = audit(fp.batched(explain), cnn(), images(), properties="batch-invariance")
    example = report["batch-invariance"].counterexample
    assert example.reason.endswith(words) if words else report["batch-invariance"].held


def test_a_fault_that_needs_a_batch_is_not_put_down_to_the_seed():
    def averaged(q):
        return gradients(q.torch_logits, torch.tensor(q.x), q.label) / len(q.x)

    report = audit(fp.batched(averaged), cnn(), images())
    assert report["quantitative"].violated
    assert "seed" not in str(report)


@pytest.mark.parametrize("include_data", [False, True])
def test_pages_show_maps_and_tokens_but_no_input_by_default(include_data):
    net, inputs = cnn(), images()
    page = page_of(audit(-gradients(net, inputs), net, inputs, include_data=include_data))
    assert 'alt="Given − true x[' in page
    assert ('alt="The input' in page) == include_data

    net, data, embedded, rest = texts(64)
    sums = (gradients(rest, embedded) * embedded).sum(-1)
    sums[1, 2] += sums[1].abs().max()
    options = {"suite": "input-x-gradient", "include_data": include_data}
    report, token = audit(sums, net, data, net.embed, **options), f"#{data['input_ids'][1, 2]}"
    assert f"token 2, '{token}'" in str(report)
    assert page_of(report).count('class="fp-at-fault"') == 3
    assert (f">{token}<" in page_of(report)) == include_data
    assert (f"'{token}'" in markdown_of(report)) == include_data
