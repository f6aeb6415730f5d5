"""Check Captum's `Saliency` unchanged. Needs `pip install captum`.

By default it returns absolute values, which say nothing about direction.
"""

from functools import partial

import torch
from captum.attr import Saliency

import faithprop as fp


def saliency(q: fp.Query, **options):
    inputs = torch.tensor(q.x[None], requires_grad=True)
    return Saliency(q.torch_module).attribute(inputs, target=q.label, **options)[0]


if __name__ == "__main__":
    print(fp.check(saliency, properties=["qualitative"]), end="\n\n")
    print(fp.check(partial(saliency, abs=False)))
