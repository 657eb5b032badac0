"""Spending less memory traffic on activations."""

import torch

from dlcg.blueprint.model import Model

# These always make a new tensor, and their gradients do not need it.
_FRESH = ("add", "batch_norm", "conv2d", "linear")


def pool_before_relu(model: Model) -> None:
    """The two commute, and after pooling there is less to rectify."""
    for graph in model.graphs.values():
        users = graph.users()
        for pool in graph.calls:
            if pool.name != "max_pool2d":
                continue
            relu = pool.arguments["self"]
            if relu.name == "relu" and users[relu] == [pool] and relu.grad == pool.grad:
                # The nodes keep their places and swap their calls.
                pool.arguments, relu.arguments = {"self": relu}, pool.arguments | relu.arguments
                pool.name, relu.name = relu.name, pool.name
                pool.function, relu.function = relu.function, pool.function
                relu.shape = pool.shape


def activate_in_place(model: Model) -> None:
    for graph in model.graphs.values():
        users = graph.users()
        for node in graph.calls:
            if node.name == "relu":
                source = node.arguments["self"]
                if source.name in _FRESH and users[source] == [node] and source.grad == node.grad:
                    node.name, node.function = "relu_", torch.ops.aten.relu_.default
