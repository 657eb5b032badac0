"""Models for the training tests, each an expression over torch.nn, and ways to run them."""

import numpy as np
import torch
from torch import nn

from dlcg.blueprint.format import read_blueprint, write_blueprint
from dlcg.contest.rules import Budget, Data, Recipe, Rules
from dlcg.contest.shape import DataShape, forward_calls
from dlcg.protocol.jobs import SurveyJob
from dlcg.worker import survey as surveying
from dlcg.worker.builder.tracing import capture, materialise

# 20 and 13 images in batches of 8 leave a short last batch.
SHAPE = DataShape((3, 32, 32), 10, train_size=20, test_size=13)


def rules_with(**recipe):
    settings = {"epochs": 2, "batch": 8, "optimiser": "sgd", "lr": 0.002} | recipe
    return Rules(Data("cifar-10"), Recipe(**settings), (30,), (0,), 1.5, Budget(350, 60, 8))


class Fn(nn.Module):
    """`Fn(lambda x, a, b: ..., A(), B())` is a module with that forward and those parts."""

    def __init__(self, forward, *parts, buffer=None):
        super().__init__()
        self.function = forward
        self.layers = nn.ModuleList(part for part in parts if isinstance(part, nn.Module))
        self.weights = nn.ParameterList(part for part in parts if isinstance(part, nn.Parameter))
        self.register_buffer("kept", buffer)

    def forward(self, x):
        return self.function(x, *self.layers, *self.weights, *self.buffers(recurse=False))


def net(*layers):
    return nn.Sequential(*layers, nn.Flatten(), nn.LazyLinear(10))


ACTIVATIONS = """
    CELU ELU GELU GLU Hardshrink Hardsigmoid Hardswish Hardtanh Identity LeakyReLU LogSigmoid Mish
    PReLU ReLU ReLU6 RReLU SELU SiLU Sigmoid Softmax2d Softplus Softshrink Softsign Tanh Tanhshrink
    Dropout Dropout2d Dropout3d AlphaDropout FeatureAlphaDropout LazyBatchNorm2d LazyInstanceNorm2d
""".split()  # noqa: SIM905
LAYERS = [
    *(f"{name}()" for name in ACTIVATIONS),
    *(f"{name}(inplace=True)" for name in ("ReLU", "ELU", "SiLU", "ReLU6", "Dropout", "RReLU")),
    *("Softmax(1)", "Softmin(1)", "LogSoftmax(1)", "Threshold(.1,0)", "PReLU(4)", "GELU('tanh')"),
    *("MaxPool2d(2)", "MaxPool2d(3,2,1,ceil_mode=True)", "AvgPool2d(3,2)", "LPPool2d(2,2)"),
    *("AdaptiveAvgPool2d(1)", "AdaptiveAvgPool2d(5)", "AdaptiveAvgPool2d(4)", "MaxPool3d(2)"),
    *("AdaptiveMaxPool2d(1)", "AdaptiveMaxPool2d(4)", "FractionalMaxPool2d(2,5)", "AvgPool3d(2)"),
    *("AdaptiveAvgPool3d(2)", "AdaptiveMaxPool3d(2)", "FractionalMaxPool3d(2,2)", "LPPool3d(2,2)"),
    *("GroupNorm(2,4)", "LayerNorm(10)", "RMSNorm(10)", "LocalResponseNorm(2)"),
    *("InstanceNorm2d(4,track_running_stats=True)", "BatchNorm2d(4,affine=False)"),
    *("BatchNorm2d(4,track_running_stats=False)", "ConvTranspose2d(4,2,3,2)", "ChannelShuffle(2)"),
    *("ZeroPad2d(1)", "ReflectionPad2d(1)", "ReplicationPad2d(1)", "CircularPad2d(1)"),
    *("ConstantPad2d(1,.5)", "PixelShuffle(2)", "PixelUnshuffle(2)", "Unfold(3),Fold(10,3)"),
    *("Upsample(16)", "UpsamplingBilinear2d(7)", "Upsample(7,mode='bicubic')", "Linear(10,5)"),
    *("Conv2d(4,4,3,padding='same',padding_mode='circular')", "Conv2d(4,4,4,padding='same')"),
    *(
        "Conv2d(4,4,3,dilation=2)",
        "Conv2d(4,4,5,groups=4,padding='same')",
        "Conv2d(4,8,3,groups=2)",
    ),
    *("Conv2d(4,4,(5,4),groups=4,padding=(1,2),bias=False)", "Conv2d(4,6,(2,3),(2,1),(0,1))"),
    "Flatten(2),Conv1d(4,4,3),BatchNorm1d(4),MaxPool1d(2),AvgPool1d(2),Dropout1d()",
    "Flatten(2),ConvTranspose1d(4,2,3),InstanceNorm1d(2),AdaptiveAvgPool1d(5),AdaptiveMaxPool1d(2)",
    "Unflatten(1,(1,4)),Conv3d(1,2,3),BatchNorm3d(2),ConvTranspose3d(2,2,2),ReplicationPad3d(1)",
    "Fn(lambda x,p,u:u(*p(x),x.shape),MaxPool2d(2,return_indices=True),MaxUnpool2d(2))",
    "Fn(lambda x,b:b(x[:,0],x[:,1]),Bilinear(10,10,3))",
    "Fn(lambda x,c,p:c(x[:,0],x[:,1])+p(x[:,2],x[:,3]),CosineSimilarity(),PairwiseDistance())",
    "Fn(lambda x,e:e(x.argmax(1))+x[:,:1].permute(0,2,3,1),Embedding(4,3))",
    "Fn(lambda x:x.view(len(x),-1))",
    "Fn(lambda x:x.permute(0,2,3,1).contiguous().view(len(x),-1))",
    "Fn(lambda x:torch.cat(x.chunk(2,1)[::-1],1).amax(2)+x.std(3)+x.sort().values[...,5])",
    "Fn(lambda x:torch.where(x>0,x,x.sin()).cumsum(2)+torch.tensor(1.).mul_(2))",
    "Fn(lambda x:x+torch.randn_like(x)*torch.linspace(0,1,10)+x.data.mean())",
    "Fn(lambda x:torch.einsum('nchw,ndhw->ncd',x,x)/99+torch.fft.rfft2(x).abs()[...,0,:4]/99)",
    "Fn(lambda x:x.masked_fill(x<-1,float('-inf')).exp()[:,[0,2],::2])",
    "Fn(lambda x:(x[:,:2].mul_(2),x)[1])",
    "Fn(lambda x:(lambda row:x.relu_()+row)(x[:,:1]))",
    "Fn(lambda x:(x.__setitem__(x<0,0),x)[1])",
    "Fn(lambda x:x.as_strided((len(x),50),(400,3)))",
    "Fn(lambda x,b:x-b.lerp_(x.detach().mean(),.1),buffer=torch.zeros(()))",
    "Fn(lambda x:x.detach().cos()*9+x)",
    "Fn(lambda x,c:c(x).add_(x).relu_(),Conv2d(4,4,1))",
    "Fn(lambda x,unused:x,Linear(2,2))",
    "Conv2d(4,4,1).requires_grad_(False)",
]
ROWS = "Flatten(1,2),Linear(32,8)"
MODELS = [
    "Sequential(Flatten(),LazyLinear(10))",
    "Sequential(Flatten(),LazyLinear(99),ELU(),LazyLinear(99))",
    "net(Conv2d(3,9,3),ReLU())",
    "net(ReLU(True))",
    "Sequential(*[Sequential(LazyConv2d(19,3,s),BatchNorm2d(19),ReLU())for s in[1,2]*3][:5],Flatten())",
    "net(Conv2d(3,35,3),BatchNorm2d(35),ReLU(),MaxPool2d(2),Conv2d(35,8,3),ReLU())",
    "net(Conv2d(3,99,3),ReLU())",
    "net(Conv2d(3,4,3,2),Sequential(Conv2d(4,4,3),Tanh())*3)",
    "net(Conv2d(3,4,4,4),type('',(Sequential,),{'forward':lambda s,x:x+s[0](x)})(Conv2d(4,4,1)))",
    "Fn(lambda x,w:x.flatten(1)@w,Parameter(torch.tensor(np.random.randn(3072,10)/99).float()))",
    "Fn(lambda x,c,l:l(c(x).flatten(1))+l(c(x).mT.flatten(1)),Conv2d(3,4,4,4),Linear(256,10))",
    "Fn(lambda x,l:l(x.flatten(1))[:,:10]@l.weight[:,:10],Linear(3072,10))",
    "Sequential(Flatten(1,2),Linear(32,99),ReLU(),Linear(99,32),Flatten(),LazyLinear(10))",
    *(
        f"net({ROWS},Fn(lambda x,r:r(x[:,:9])[0],{name}(8,5,2,batch_first=True,bidirectional=True)))"
        for name in ("LSTM", "GRU", "RNN")
    ),
    *(f"net({ROWS},Fn(lambda x,c:c(x[:,0]),{name}(8,5)))" for name in ("GRUCell", "RNNCell")),
    f"net({ROWS},Fn(lambda x,c:c(x[:,0])[0],LSTMCell(8,5)))",
    f"net({ROWS},TransformerEncoderLayer(8,2,16,batch_first=True))",
    f"net({ROWS},Fn(lambda x,a:a(x,x,x)[0],MultiheadAttention(8,2,batch_first=True)))",
    f"net({ROWS},Fn(lambda x,t:t(x[:,:9],x[:,9:14]),Transformer(8,2,1,1,16,0,batch_first=True)))",
    "net(utils.spectral_norm(Conv2d(3,4,4,4)))",
    "net(utils.parametrizations.spectral_norm(Conv2d(3,4,4,4)))",
    "net(utils.parametrizations.weight_norm(Conv2d(3,4,4,4)))",
    "net(utils.parametrizations.orthogonal(Linear(32,4)))",
    "__import__('torchvision').models.resnet18(num_classes=10)",
    "Sequential(Conv2d(3,8,3),MaxPool3d(2),Conv2d(4,9,3),Flatten())",
    "net(Conv2d(3,5,1),Conv2d(5,9,1,2))",
    "net(Conv2d(3,32,3,2,1),GroupNorm(2,32),ReLU(),Conv2d(32,4,3),BatchNorm2d(4),LayerNorm(14))",
    "net(Conv2d(3,2,16,16),MaxPool2d(2),LayerNorm([2,1,1]))",
    *(f"net(Conv2d(3,4,3,3),{layer})" for layer in LAYERS),
]
_RANDOM = ("Dropout", "RReLU", "randn_like", "TransformerEncoderLayer", "Fractional")
DETERMINISTIC = [each for each in MODELS if not any(word in each for word in _RANDOM)]


def make(expression):
    torch.manual_seed(0)
    np.random.seed(0)
    torch.backends.mha.set_fastpath_enabled(False)
    module = eval(expression, {**vars(nn), "Fn": Fn, "net": net, "np": np, "torch": torch})
    materialise(module, torch.randn(8, *SHAPE.image), SHAPE.classes)
    return module


def survey(blueprint, rules, shape):
    found = surveying.survey(SurveyJob(rules, shape), blueprint).survey
    found.require_within(rules.budget)
    return found


def blueprint_of(module, rules=None, shape=SHAPE):
    """The module's blueprint, after a trip through bytes, and the module's matching tensors."""
    blueprint, originals = capture(module, forward_calls(rules or rules_with(), shape), shape)
    return read_blueprint(write_blueprint(blueprint)), originals
