"""Captum's attributions of pretrained ResNet-50 and DistilBERT: verdicts, CPU time and memory.

It needs `transformers`, and fetches the models from the Hugging Face Hub. The images are crops of
scikit-learn's two photographs, and the texts are paragraphs of this project's manual.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import torch
import transformers
from captum.attr import IntegratedGradients, Saliency
from captum.metrics import infidelity
from sklearn.datasets import load_sample_images

import faithprop as fp

RESNET, BERT = "microsoft/resnet-50", "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SIDE, TOKENS, BATCH, FAULTY_ROWS = 224, 64, 4, 3


class Subject:
    """`forward` takes `features`, and `extra` as Captum's `additional_forward_args`."""

    def __init__(self, net, data, features, forward, extra=(), layer=None):
        self.net, self.data, self.layer = net, data, layer
        self.features, self.forward, self.extra = features, forward, extra
        with torch.no_grad():
            self.ranked = self.in_batches(lambda x, extra, _: forward(x, *extra)).argsort(1).flip(1)

    def in_batches(self, work, count=None):
        rows = torch.arange(len(self.features))[:count].split(BATCH)
        parts = (work(self.features[at], tuple(e[at] for e in self.extra), at) for at in rows)
        return torch.cat([part.detach() for part in parts])

    def gradients(self, rank=0, count=None):
        def of_batch(x, extra, at):
            options = {"abs": False, "additional_forward_args": extra}
            return Saliency(self.forward).attribute(
                x.requires_grad_(), self.ranked[at, rank], **options
            )

        return self.in_batches(of_batch, count)

    def infidelity(self, scores):
        def perturb(batch):
            noise = 0.003 * torch.randn_like(batch)
            return noise, batch - noise

        def of_batch(x, extra, at):
            options = {"target": self.ranked[at, 0], "max_examples_per_batch": 2 * BATCH}
            options["additional_forward_args"] = extra or None
            return infidelity(self.forward, perturb, x, scores[at], **options)

        return self.in_batches(of_batch)

    def audit(self, scores, **options):
        count, data = len(scores), self.data
        data = data[:count] if self.layer is None else {key: data[key][:count] for key in data}
        model = fp.Model.from_torch(self.net, logits=True, layer=self.layer)
        return fp.audit(
            scores, model, data, output="margin", label=self.ranked[:count, 0], **options
        )


def resnet(count):
    net = transformers.AutoModelForImageClassification.from_pretrained(RESNET).eval()
    photos, random = load_sample_images().images, np.random.default_rng(0)
    corners = random.integers(0, np.subtract(photos[0].shape[:2], SIDE), (count, 2))
    crops = np.array([photos[at % 2][y:, x:][:SIDE, :SIDE] for at, (y, x) in enumerate(corners)])
    standard = (crops / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    images = torch.tensor(standard, dtype=torch.float32).permute(0, 3, 1, 2).contiguous()
    return Subject(net.requires_grad_(False), images, images, lambda x: net(x).logits)


def distilbert(count):
    net = transformers.AutoModelForSequenceClassification.from_pretrained(BERT).eval()
    pages = sorted(Path(__file__).parents[1].glob("docs/**/*.md"))
    paragraphs = [each for page in pages for each in page.read_text().split("\n\n")]
    texts = [each for each in paragraphs if each[:1].isalpha() and len(each) > 120][:count]
    tokenizer = transformers.AutoTokenizer.from_pretrained(BERT)
    options = {"padding": "max_length", "truncation": True, "max_length": TOKENS}
    data = tokenizer(texts, return_tensors="pt", return_token_type_ids=False, **options)
    layer = net.requires_grad_(False).get_input_embeddings()

    def forward(embedded, mask):
        return net(inputs_embeds=embedded, attention_mask=mask).logits

    return Subject(net, data, layer(data["input_ids"]), forward, (data["attention_mask"],), layer)


def timed(work, *arguments, **options):
    start = time.process_time()
    return work(*arguments, **options), time.process_time() - start


def tell(name, report, seconds):
    wrong = [each for each in report.results if each.violated]
    found = ""
    if wrong:
        example = wrong[-1].counterexample
        rows = sorted({row for each in wrong for row in each.rows.tolist()})
        found = f"rows {rows}, at {example.names[example.feature or 0]}, cause {example.cause}"
    (overview,) = report.overviews.values()
    if overview.accuracy and overview.accuracy.errors.any():
        found += f", median error {overview.accuracy.quantiles['median']:.1%}"
    if resolution := overview.metrics.get("resolution"):
        found += f", resolution {resolution:.1%}"
    print(f"{name:34}exit {report.exit_code}{seconds:7.1f} s  {found}", flush=True)


def speed(subject):
    scores = subject.gradients()
    report, ours = timed(subject.audit, scores)
    tell(f"right gradients, {len(scores)} inputs", report, ours)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB")
    theirs = timed(subject.infidelity, scores)[1]
    print(f"Captum's infidelity: {theirs:.1f} s, of which the audit takes {ours / theirs:.2f}")


def faults(subject):
    right = subject.gradients(count=FAULTY_ROWS)
    one, planted = right.clone(), {"the runner-up class": subject.gradients(1, FAULTY_ROWS)}
    if subject.layer is None:
        one[1, 2, 100, 50] += 0.1 * one[1].abs().max()
        planted |= {"one pixel, x[2,100,50] of row 1": one, "swapped channels": right.flip(1)}
    else:
        one[1, 5] *= -1
        planted["one token, x[5,:] of row 1"] = one
    for name, scores in planted.items():
        tell(name, *timed(subject.audit, scores))


def paths(subject):
    """Summed over the embedding, against padding."""
    if subject.layer is None:
        return
    padding = torch.zeros(1, TOKENS, dtype=torch.long)
    for steps in (50, 5):

        def of_batch(x, extra, at, steps=steps):
            options = {"n_steps": steps, "internal_batch_size": 10}
            return IntegratedGradients(subject.forward).attribute(
                x, subject.layer(padding), subject.ranked[at, 0], extra, **options
            )

        scores = subject.in_batches(of_batch, 1).sum(-1)
        options = {"suite": "integrated-gradients", "background": padding}
        tell(f"Integrated Gradients, {steps} steps", *timed(subject.audit, scores, **options))


if __name__ == "__main__":
    subjects = {each.__name__: each for each in (resnet, distilbert)}
    parts = {each.__name__: each for each in (speed, faults, paths)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=subjects)
    parser.add_argument("--inputs", type=int, default=32)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    chosen = parser.parse_args()
    loaded = subjects[chosen.model](chosen.inputs)
    for part in chosen.parts:
        parts[part](loaded)
