"""Generated architectures: no false alarm for right gradients, and small counterexamples."""

import argparse
import statistics
import time
from collections import Counter, defaultdict
from itertools import islice

import torch

import faithprop as fp
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Trial
from faithprop.search.engine import stream
from faithprop.suites import PROPERTIES, stated_claim

DEFINITIONS = ("qualitative", "strong-qualitative", "quantitative", "ranking")


def autograd(q, module, dtype=torch.float64):
    x = torch.tensor(q.x[None], dtype=dtype, requires_grad=True)
    return torch.autograd.grad(module(x)[0, q.label], x)[0][0]


def in_float32(q):
    return autograd(q, q.torch_module.float(), torch.float32)


def in_training_mode(q):
    torch.manual_seed(q.seed)
    return autograd(q, q.torch_module.train())


def guided(q):
    """Guided backpropagation, passed off as the gradient."""

    def only_positive(layer, inputs, output):
        output.register_hook(lambda gradient: gradient.clamp(min=0))

    for layer in q.torch_module.modules():
        if isinstance(layer, torch.nn.ReLU):
            layer.register_forward_hook(only_positive)
    return autograd(q, q.torch_module)


def channels_swapped(q):
    scores = autograd(q, q.torch_module)
    return scores.flip(0) if scores.ndim == 3 else scores


def overwritten_input(q):
    """It takes SiLU's slope at the layer's input, after a layer in place has overwritten that."""

    def with_own_slope(layer, inputs, output):
        (x,) = inputs
        if not layer.inplace:
            return None
        slope = torch.sigmoid(x) * (1 + x * torch.sigmoid(-x))
        return output.detach() + (layer.kept - layer.kept.detach()) * slope.detach()

    def keep(layer, inputs):
        layer.kept = inputs[0].clone()

    for layer in q.torch_module.modules():
        if isinstance(layer, torch.nn.SiLU):
            layer.register_forward_pre_hook(keep)
            layer.register_forward_hook(with_own_slope)
    return autograd(q, q.torch_module)


def as_averaged(q):
    """It sends a max-pool's gradient to the whole window."""

    def averaged(layer, inputs, output):
        mean = torch.nn.functional.avg_pool2d(inputs[0], 2)
        return output.detach() + mean - mean.detach()

    for layer in q.torch_module.modules():
        if isinstance(layer, torch.nn.MaxPool2d):
            layer.register_forward_hook(averaged)
    return autograd(q, q.torch_module)


def through_attention_values(q):
    """It holds the attention weights constant."""

    def detached(layer, inputs):
        return inputs[0].detach(), inputs[1].detach(), inputs[2]

    for layer in q.torch_module.modules():
        if isinstance(layer, torch.nn.MultiheadAttention):
            layer.register_forward_pre_hook(detached)
    return autograd(q, q.torch_module)


RIGHT = {"JAX in float64": fp.explainers.gradient, "PyTorch in float32": in_float32}
PLANTED = [
    *(in_training_mode, guided, channels_swapped),
    *(overwritten_input, as_averaged, through_attention_values),
]


def distinct_architectures(seed):
    """One case for each input shape and sequence of layers."""
    seen = set()
    for drawn in stream(fp.strategies.network_cases(), seed):
        model = drawn.case.model
        if (key := (model.shape, *map(str, model.layers))) not in seen:
            seen.add(key)
            yield drawn


def false_alarms(architectures, seed):
    """As `check` does, but both gradients share each case and its measured slopes."""
    counts = defaultdict(Counter)
    for drawn in islice(distinct_architectures(seed), architectures):
        trial = Trial(drawn.case, Runner(fp.explainers.gradient), stated_claim(), thorough=True)
        for name, explainer in RIGHT.items():
            trial.explainer = Runner(explainer)
            for definition in DEFINITIONS:
                outcome = PROPERTIES[definition](trial)
                counts[name, definition][outcome.status] += 1
                if outcome.status == "violated":
                    print(f"false alarm: {name}, {definition}: {outcome.reason} in {drawn.case}")
    statuses = ("held", "violated", "undecided", "skipped")
    print(f"{'':40}" + "".join(f"{status:>11}" for status in statuses))
    for (name, definition), count in counts.items():
        print(f"{name:20}{definition:20}" + "".join(f"{count[status]:11,}" for status in statuses))


def counterexamples(seeds):
    depths = []
    for explainer in PLANTED:
        for seed in seeds:
            report = fp.check(explainer, cases="networks", properties="quantitative", seed=seed)
            if not (found := report["quantitative"].counterexample):
                print(f"{explainer.__name__:26}missed")
                continue
            model = found.case.model
            depths.append(len(model.layers))
            layers = " → ".join(map(str, model.layers)) or "the head alone"
            print(f"{explainer.__name__:26}{model.shape!s:11}{layers}; {', '.join(found.triggers)}")
    print(f"median layers besides the head: {statistics.median(depths):g}, of {len(depths)} found")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--architectures", type=int, default=5000, help="for the right gradients")
    parser.add_argument("--searches", type=int, default=3, help="for each planted fault")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.architectures:
        false_alarms(options.architectures, options.seed)
    if options.searches:
        counterexamples(range(options.seed, options.seed + options.searches))
    print(f"{time.process_time():.0f} CPU-seconds")
