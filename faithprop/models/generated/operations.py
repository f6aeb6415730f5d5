"""What each layer computes, for NumPy and JAX alike: `np` is either.

`x` is a batch. Parameters have PyTorch's order and shapes. Each function stands alone, because a
counterexample's script copies the ones that it needs.
"""

from typing import Any


def prepared(np: Any, x: Any, offset: Any, scale: Any, order: Any, mask: Any) -> Any:
    return ((x - offset) / scale)[:, order].reshape(-1, *mask.shape) * mask


def linear(np: Any, x: Any, weight: Any, bias: Any) -> Any:
    return x @ weight.T + bias


def head(np: Any, x: Any, weight: Any, bias: Any) -> Any:
    return x.reshape(-1, weight.shape[1]) @ weight.T + bias


def convolution(np: Any, x: Any, weight: Any, bias: Any) -> Any:
    windows = np.moveaxis(x, 1, -1)
    for axis, size in enumerate(x.shape[2:], start=1):
        padded = np.pad(windows, [(int(each == axis),) * 2 for each in range(windows.ndim)])
        shifted = [padded[(*[slice(None)] * axis, slice(at, at + size))] for at in range(3)]
        windows = np.stack(shifted, axis=-1)
    kernels = weight.reshape(len(weight), -1).T
    return np.moveaxis(windows.reshape(len(x), *x.shape[2:], len(kernels)) @ kernels + bias, -1, 1)


def max_pool(np: Any, x: Any) -> Any:
    pairs = x.reshape(*x.shape[:2], *(part for size in x.shape[2:] for part in (size // 2, 2)))
    return pairs.max(axis=tuple(range(3, pairs.ndim, 2)))


def overlapping_max_pool(np: Any, x: Any) -> Any:
    """Windows of three, at every second place, as in a ResNet's stem."""
    for axis in range(2, x.ndim):
        windows = np.arange(0, x.shape[axis], 2)[:, None] + np.arange(-1, 2)
        x = np.take(x, np.maximum(windows, 0), axis=axis).max(axis=axis + 1)
    return x


def average_pool(np: Any, x: Any) -> Any:
    pairs = x.reshape(*x.shape[:2], *(part for size in x.shape[2:] for part in (size // 2, 2)))
    return pairs.mean(axis=tuple(range(3, pairs.ndim, 2)))


def batch_norm(np: Any, x: Any, weight: Any, bias: Any, mean: Any, variance: Any) -> Any:
    standard = (np.moveaxis(x, 1, -1) - mean) / np.sqrt(variance + 1e-5)
    return np.moveaxis(standard * weight + bias, -1, 1)


def layer_norm(np: Any, x: Any, weight: Any, bias: Any) -> Any:
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axis=-1, keepdims=True) + 1e-5) * weight + bias


def dropout(np: Any, x: Any) -> Any:
    """It drops nothing, except in training."""
    return x


def embedding(np: Any, x: Any, positions: Any) -> Any:
    return x + positions


def attention(np: Any, x: Any, inward: Any, inward_bias: Any, outward: Any, bias: Any) -> Any:
    queries, keys, values = np.split(x @ inward.T + inward_bias, 3, axis=-1)
    matches = queries @ np.swapaxes(keys, 1, 2) / x.shape[-1] ** 0.5
    odds = np.exp(matches - matches.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True) @ values @ outward.T + bias


def gru(np: Any, x: Any, of_input: Any, of_state: Any, input_bias: Any, state_bias: Any) -> Any:
    states, width = [np.zeros_like(x[:, 0])], x.shape[-1]
    for token in np.moveaxis(x @ of_input.T + input_bias, 1, 0):
        past = states[-1] @ of_state.T + state_bias
        gates = 0.5 + 0.5 * np.tanh((token + past)[:, :-width] / 2)
        reset, keep = np.split(gates, 2, axis=-1)
        new = np.tanh(token[:, -width:] + reset * past[:, -width:])
        states.append((1 - keep) * new + keep * states[-1])
    return np.stack(states[1:], axis=1)


def lstm(np: Any, x: Any, of_input: Any, of_state: Any, input_bias: Any, state_bias: Any) -> Any:
    states, cell = [np.zeros_like(x[:, 0])], 0.0
    for token in np.moveaxis(x @ of_input.T + input_bias + state_bias, 1, 0):
        write, keep, new, read = np.split(token + states[-1] @ of_state.T, 4, axis=-1)
        write, keep, read = (0.5 + 0.5 * np.tanh(gate / 2) for gate in (write, keep, read))
        cell = keep * cell + write * np.tanh(new)
        states.append(read * np.tanh(cell))
    return np.stack(states[1:], axis=1)


def relu(np: Any, x: Any) -> Any:
    return np.where(x > 0, x, 0.0)


def leaky_relu(np: Any, x: Any) -> Any:
    return np.where(x > 0, x, 0.01 * x)


def tanh(np: Any, x: Any) -> Any:
    return np.tanh(x)


def sigmoid(np: Any, x: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(x / 2)


def silu(np: Any, x: Any) -> Any:
    return x * (0.5 + 0.5 * np.tanh(x / 2))


def gelu(np: Any, x: Any) -> Any:
    return x * (0.5 + 0.5 * np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))


def softmax(np: Any, x: Any) -> Any:
    odds = np.exp(x - x.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
