import faithprop as fp

model = fp.Model.from_jax(lambda x: x[0] - x[1] + x[2], logits=True)


def unsigned(q):
    return abs(fp.explainers.gradient(q))
