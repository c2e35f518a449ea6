"""The network written plainly in JAX, for the gradient tests of the neural linear family."""

from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np

COMPILE_QUICKLY = {"xla_backend_optimization_level": 0}


def layers(parameters, sizes):
    start = 0
    for inputs, units in pairwise(sizes):
        matrix = parameters[start : start + (inputs + 1) * units].reshape(inputs + 1, units)
        start += matrix.size
        yield matrix[:-1], matrix[-1]


def features(parameters, sizes, x):
    for weights, biases in layers(parameters, sizes):
        x = jax.nn.relu(x @ weights + biases)
    return jnp.column_stack([x, jnp.ones(len(x))])


def differentiate(loss, *arguments):
    """The value and every gradient, in double precision."""
    with jax.enable_x64():
        both = jax.value_and_grad(loss, argnums=range(len(arguments)))
        function = jax.jit(both, compiler_options=COMPILE_QUICKLY)
        value, gradients = function(*(np.asarray(a, np.float64) for a in arguments))
        return float(value), [np.asarray(gradient) for gradient in gradients]


def assert_near(actual, expected, share=1e-4):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=share * np.abs(expected).max())
