"""The libraries' explainers of PyTorch modules, called as their documentation shows.

Here a crash counts. Only an error that the library words itself is a refusal.
"""

from functools import wraps

import faithprop as fp

REFUSALS = ("being used more than once", "has no rule defined")


def may_refuse(explainer):
    @wraps(explainer)
    def explain(q, **options):
        try:
            return explainer(q, **options)
        except (RuntimeError, TypeError) as error:
            if any(words in str(error) for words in REFUSALS):
                raise fp.Unsupported("the library refuses a layer") from error
            raise

    return explain


def _tensor(array):
    import torch

    return torch.tensor(array)


def _module(q):
    return q.torch_logits if q.output == "margin" else q.torch_module


@fp.batched
@may_refuse
def captum(q, *, kind, baselines=False, **options):
    from captum import attr

    if baselines:
        options["baselines"] = _tensor(q.background)
    if kind == "DeepLiftShap" and len(q.background) == 1:
        raise fp.Unsupported("it asks for several baselines")
    if kind == "Occlusion":
        options["sliding_window_shapes"] = (1,) * (q.x.ndim - 1)
    explainer = getattr(attr, kind)(_module(q))
    return explainer.attribute(_tensor(q.x).requires_grad_(), target=q.label.tolist(), **options)


@fp.batched
def captum_smoothgrad(q, **options):
    from captum import attr

    tunnel = attr.NoiseTunnel(attr.Saliency(q.torch_logits))
    return tunnel.attribute(_tensor(q.x), target=q.label.tolist(), abs=False, **options)


def shap_deep(q):
    import shap

    explainer = shap.DeepExplainer(_module(q), _tensor(q.background))
    return explainer.shap_values(_tensor(q.x[None]), check_additivity=False)[0, ..., q.label]


def shap_gradient(q):
    import shap

    explainer = shap.GradientExplainer(q.torch_logits, _tensor(q.background), batch_size=200)
    return explainer.shap_values(_tensor(q.x[None]), rseed=q.seed)[0, ..., q.label]


def _zennit(attributor, q, *, times_logit=False):
    def start(logits):
        chosen = logits.new_zeros(logits.shape)
        chosen[:, q.label] = logits[:, q.label].detach() if times_logit else 1
        return chosen

    with attributor:
        return attributor(_tensor(q.x[None]).requires_grad_(), start)[1][0]


def zennit_gradient(q, *, merged=False):
    """A canonizer is to leave the function as it is, and so its gradient too."""
    from zennit.attribution import Gradient
    from zennit.canonizers import SequentialMergeBatchNorm
    from zennit.core import Composite

    composite = Composite(canonizers=[SequentialMergeBatchNorm()]) if merged else None
    return _zennit(Gradient(q.torch_logits, composite), q)


def zennit_paths(q):
    from zennit.attribution import IntegratedGradients

    baseline = _tensor(q.background)
    paths = IntegratedGradients(q.torch_logits, baseline_fn=lambda _: baseline, n_iter=100)
    return _zennit(paths, q)


def zennit_smoothgrad(q, *, noise):
    from zennit.attribution import SmoothGrad

    if q.x.size == 1:
        raise fp.Unsupported("its noise is a share of the input's range")
    return _zennit(SmoothGrad(q.torch_logits, noise_level=noise / (q.x.max() - q.x.min())), q)


def zennit_epsilon(q):
    from zennit.attribution import Gradient
    from zennit.composites import LayerMapComposite
    from zennit.rules import Epsilon, Pass
    from zennit.types import Activation, AvgPool, BatchNorm, Linear

    rules = [(Activation, Pass()), ((Linear, AvgPool, BatchNorm), Epsilon(1e-9))]
    return _zennit(Gradient(q.torch_logits, LayerMapComposite(rules)), q, times_logit=True)


def zennit_composite(q, *, name):
    from zennit.attribution import Gradient
    from zennit.composites import COMPOSITES

    return _zennit(Gradient(q.torch_logits, COMPOSITES[name]()), q, times_logit=True)
