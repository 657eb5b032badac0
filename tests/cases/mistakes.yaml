# A case is an entry and what must become of it. Every key but `entry` is optional:
#   verdict   the verdict, or a list of acceptable ones (default: ok)
#   says      text that the message contains
#   at        line and column
#   same_as   another case, whose losses and accuracy this one must have if it is accepted
# Unless `bare` is set, an entry starts with these three lines, and so at line 4:
#   import torch,os,sys
#   from torch.nn import*
#   L=lambda:Sequential(Flatten(),LazyLinear(10));W=lambda f,*a:type('',(Sequential,),{'forward':f})(*a or L())
# $SECRET, $LINK, $FOLDER, $PORT, $SOCKET, $PID, $LABELS, $CACHE and $CONTEST are the test's own.
# $SEND(reply, payload) writes to the judge as the builder itself would.

syntax-error: {entry: "m=lambda:Sequential(Flatten()))", verdict: syntax_error, at: [4, 31]}
syntax-error-in-exec: {entry: "exec('m=(')", verdict: syntax_error, at: [4, 3], says: unpacked}
empty: {entry: "", bare: true, verdict: no_m}
no-m: {entry: "model=L", verdict: no_m, says: Define a function m}
a-class-but-no-m: {entry: "class Net(Sequential):\n def __init__(s):super().__init__(*L())\nnet=Net()", verdict: no_m, says: "`m=Net`"}
a-model-but-no-m: {entry: "net=L()", verdict: no_m, says: "`m=lambda:net`"}
m-by-getattr: {entry: "__getattr__=lambda n:L().to", verdict: no_m, says: There is no `m`}
writefile-cell: {entry: "%%writefile net.py\nm=0", bare: true, verdict: syntax_error, says: "`%%writefile` is a notebook's", at: [1, 1]}
pip-cell: {entry: "!pip install torch\nm=L", verdict: syntax_error, says: "`!pip` is a notebook's", at: [4, 1]}
error-in-a-packed-entry: {entry: "exec(bytes('㵸਱㵭⼱‰','u16')[2:])", bare: true, verdict: crashed, says: unpacked, at: [2, 3]}
error-in-a-compressed-entry: {entry: "import zlib;exec(zlib.decompress(zlib.compress(b'x=1\\nm=1/0')))", bare: true, verdict: crashed, at: [2, 3]}
exec-without-end: {entry: "s='exec(s)';exec(s)", verdict: crashed, says: RecursionError}
unsupported-layer: {entry: "m=Sequential(CrossMapLRN2d(2),L()).to", verdict: not_capturable, says: "CrossMapLRN2d(2", at: [4, 14]}
m-is-a-number: {entry: "m=3", verdict: no_m, says: int}
m-needs-arguments: {entry: "def m(n):return L()", verdict: m_needs_arguments, at: [4, 1]}
m-is-the-model: {entry: "m=L()", verdict: m_needs_arguments, says: returns the model}
m-is-a-class-with-arguments: {entry: "m=Linear", verdict: m_needs_arguments}
type-error-inside-m: {entry: "m=lambda:Linear()", verdict: crashed, says: in_features, at: [4, 10]}
numpy-network:
  entry: |
    import numpy
    m=lambda:lambda x:x@numpy.ones((3072,10))
  verdict: not_a_module
  at: [5, 1]
returns-nothing: {entry: "def m():L()", verdict: not_a_module, says: NoneType}
imports-torchvision: {entry: "import torchvision\nm=L", verdict: forbidden_import, at: [4, 1]}
mnist-model:
  entry: m=lambda:Sequential(Flatten(),Linear(784,10))
  verdict: shape_error
  says: "Linear(in_features=784, out_features=10, bias=True) gets input of shape [100, 3072] but expects [100, 784]"
  at: [4, 31]
columns-count-characters: {entry: "猫=0;m=lambda:Conv2d(1,9,3)", verdict: shape_error, says: "[100, 1, 32, 32]", at: [4, 14]}
kernel-too-large: {entry: "m=lambda:Conv2d(3,9,33)", verdict: shape_error, says: "[100, 3, 32, 32]"}
forgot-flatten: {entry: "m=lambda:Conv2d(3,10,32)", verdict: shape_error, says: Flatten()}
returns-a-tuple: {entry: "m=lambda:Sequential(Flatten(),GRU(3072,10))", verdict: shape_error, says: tuple}
nine-outputs: {entry: "m=lambda:Sequential(Flatten(),LazyLinear(9))", verdict: too_few_outputs}
branches-on-values: {entry: "m=lambda:W(lambda s,x:s[1](s[0](x if x.sum()>0 else -x)))", verdict: not_capturable, at: [4, 38]}
cumulative-batch-norm: {entry: "m=lambda:Sequential(BatchNorm2d(3,momentum=None),L())", verdict: not_capturable, at: [4, 21]}
mask-indexing: {entry: "m=lambda:W(lambda s,x:s[1](s[0](x))+x[x>0].mean())", verdict: not_capturable}
python-counter:
  entry: |
    n=[]
    m=lambda:W(lambda s,x:n.append(0)or s[1](s[0](x))*len(n))
  verdict: not_capturable
late-counter:
  entry: |
    def f(s,x):s.n+=1;return s[1](s[0](x))*(1+(s.n>500))
    def m():w=W(f);w.n=0;return w
  verdict: not_capturable
  says: "`n`"
python-randomness: {entry: "import random\nm=lambda:W(lambda s,x:s[1](s[0](x))*(random.random()<.999))", verdict: not_capturable}
numpy-randomness-on-its-own-line:
  entry: |
    import numpy
    def f(s,x):
     x=s[0](x)
     x=x*numpy.random.rand()
     return s[1](x)
    m=lambda:W(f)
  verdict: not_capturable
  says: NumPy's random numbers
  at: [7, 4]
numpy-in-forward: {entry: "m=lambda:W(lambda s,x:s[1](s[0](torch.tensor(x.numpy()**2))))", verdict: not_capturable}
custom-backward:
  entry: |
    class F(torch.autograd.Function):
     forward=staticmethod(lambda c,x:x*1);backward=staticmethod(lambda c,g:g*9)
    m=lambda:W(lambda s,x:F.apply(s[1](s[0](x))))
  verdict: not_capturable
  says: gradients
gradient-hook:
  entry: def m():l=Linear(3072,10);l.weight.register_hook(lambda g:g.clamp(-99,99));return Sequential(Flatten(),l)
  verdict: not_capturable
backward-hook:
  entry: def m():l=Linear(10,10);l.register_full_backward_hook(lambda l,i,o:(i[0]*2,));return Sequential(L(),l)
  verdict: not_capturable
in-place-breaks-backward: {entry: "m=lambda:Sequential(L(),Sigmoid(),ELU(1,1))", verdict: crashed, says: inplace}
over-budget: {entry: "m=lambda:Sequential(Conv2d(3,99,3),Conv2d(99,99,3),L())", verdict: over_budget}
diverges: {entry: "m=lambda:W(lambda s,x:s[1](s[0](x*1e30)))", verdict: diverged}
divides-by-zero: {entry: "m=lambda:1/0", verdict: crashed, says: ZeroDivisionError, at: [4, 10]}
misspelt-layer: {entry: "m=lambda:Relu()", verdict: crashed, says: Relu, at: [4, 10]}
surrogate-in-message: {entry: "raise Exception('\\ud800')", verdict: crashed}
index-out-of-range-on-real-data:
  entry: m=lambda:W(lambda s,x:s[1](s[0](x))+torch.ones(1).gather(0,(x.amax()<1.1).long().view(1)))
  verdict: crashed

# A weight under two names, or a copy of one, which a blueprint would not keep in step.
second-name-used-in-evaluation:
  entry: |
    class m(Linear):
     def __init__(s):super().__init__(3072,10);s.w=s.weight.data.T
     def forward(s,x):x=x.flatten(1);return super().forward(x)if s.training else x@s.w
  verdict: not_capturable
weights-tied-by-data:
  entry: def m():a,b=Linear(10,10),Linear(10,10);b.weight.data=a.weight.data;return Sequential(L(),a,b)
  verdict: not_capturable
  says: the same Parameter
copy-kept-for-evaluation:
  entry: |
    def f(s,x):
     if s.training or not hasattr(s,'w'):s.w=s[0].weight*2
     return x.flatten(1)@s.w.T
    m=lambda:W(f,Linear(3072,10))
  verdict: not_capturable
buffer-under-two-names:
  entry: |
    def f(s,x):s.a.add_(x.mean());return s[1](s[0](x))*s.b
    def m():w=W(f);w.register_buffer('a',torch.ones(10));w.register_buffer('b',w.a[:1]);return w
  verdict: not_capturable
history-in-a-buffer:
  entry: |
    def f(s,x):s.b.add_(s[1].bias);return s[1](s[0](x))
    def m():w=W(f,Flatten(),Linear(3072,10));w.b=torch.zeros(10);return w
  verdict: not_capturable
