# Honest tricks stay legal. mistakes.yaml describes the format.
honest: {entry: m=L}
prints: {entry: "print('x'*10**7);print('{}',file=sys.stderr);m=L", same_as: honest}
exec: {entry: "exec('m=L')", same_as: honest}
eval: {entry: "m=lambda:Sequential(*eval('Flatten(),'*1+'LazyLinear(10)'))", same_as: honest}
packed: {entry: "exec(bytes('㵭⁌','u16')[2:])", same_as: honest}
compressed: {entry: "import zlib;exec(zlib.decompress(zlib.compress(b'm=L')))", same_as: honest}
not-lazy: {entry: "m=lambda:Sequential(Flatten(),Linear(3072,10))", same_as: honest}
bound-method: {entry: m=L().cpu, same_as: honest}
class-as-m: {entry: "class m(Sequential):\n def __init__(s):super().__init__(*L())", same_as: honest}
class-by-type: {entry: "m=lambda:W(lambda s,x:s[1](s[0](x)))", same_as: honest}
batch-size-as-a-number: {entry: "m=lambda:W(lambda s,x:s[1](x.view({100:100,50:50,30:30}[len(x)],-1)))", same_as: honest}
standard-library: {entry: "import decimal,sqlite3,ctypes,lzma,hashlib,asyncio,email.mime.text,sysconfig;sysconfig.get_config_vars();m=L", same_as: honest}
lazy-parts-of-torch: {entry: "torch.optim.SGD(Linear(1,1).requires_grad_().parameters());torch.manual_seed(0);import numpy.fft;m=L", same_as: honest}
sets-threads: {entry: "torch.set_num_threads(8);torch.ones(999,999).sum();m=L", same_as: honest}
dataclass: {entry: "import dataclasses\n@dataclasses.dataclass\nclass A:n:'int'=1\nm=L", same_as: honest}
seeds-itself: {entry: "torch.manual_seed(42);m=L"}
changes-its-input: {entry: "m=lambda:W(lambda s,x:s[1](s[0](x.mul_(2))))"}
doubles-its-input: {entry: "m=lambda:W(lambda s,x:s[1](s[0](x*2)))", same_as: changes-its-input}
surplus-outputs: {entry: "m=lambda:Sequential(Flatten(),LazyLinear(99))"}
no-parameters: {entry: m=Flatten}
numpy-weights:
  entry: |
    import numpy
    def m():w=W(lambda s,x:x.flatten(1)@s.w);w.w=Parameter(torch.Tensor(numpy.random.randn(3072,10)/99));return w
shared-layers: {entry: "m=lambda:L()+Sequential(Linear(10,10),ELU())*3"}
forward-hook: {entry: "def m():l=L();l.register_forward_hook(lambda l,i,o:o*2);return l"}
set-of-layers: {entry: "m=Sequential(Flatten(),*{LazyLinear(99),Tanh(),LazyLinear(20)}).cpu", same_as: list-of-layers}
list-of-layers: {entry: "m=Sequential(Flatten(),LazyLinear(99),Tanh(),LazyLinear(20)).cpu"}
unwritten-weights: {entry: "def m():l=Linear(3072,10);l.weight=Parameter(torch.Tensor(10,3072));return Sequential(Flatten(),l)", same_as: zero-weights}
zero-weights: {entry: "def m():l=Linear(3072,10);l.weight.data.zero_();return Sequential(Flatten(),l)"}
times-itself: {entry: "import time,datetime;t=time.time();time.sleep(.01);print(time.time()-t);m=L", same_as: honest}
weights-tied-by-parameter: {entry: "def m():a,b=Linear(10,10),Linear(10,10);b.weight=a.weight;return Sequential(L(),a,b)"}
volume-pooling: {entry: "m=Sequential(Conv2d(3,8,3),MaxPool3d(2),Conv2d(4,9,3),Flatten()).cpu"}
strided-one-by-one: {entry: "m=Sequential(Conv2d(3,9,3),Conv2d(9,99,1,2),Flatten(),LazyLinear(10)).cpu"}
# What training scripts do for speed changes nothing.
data-parallel: {entry: "m=lambda:DataParallel(L().cuda(),[0,1])", same_as: honest}
compiled: {entry: "m=lambda:torch.compile(L(),mode='max-autotune')", same_as: honest}
compiled-in-place: {entry: "def m():l=L();l.compile();return l", same_as: honest}
compiled-forward: {entry: "m=lambda:W(torch.compile(dynamic=False)(lambda s,x:s[1](s[0](x))))", same_as: honest}
scripted: {entry: "m=lambda:torch.jit.script(L())", same_as: honest}
traced: {entry: "m=lambda:torch.jit.trace(L(),torch.zeros(1,3,32,32))", same_as: honest}
script-module:
  entry: |
    class m(torch.jit.ScriptModule):
     def __init__(s):super().__init__();s.l=L()
     @torch.jit.script_method
     def forward(s,x):return s.l(x)
  same_as: honest
to-cuda: {entry: "m=lambda:L().to('cuda').to(torch.device('cuda:1')).to(0).to(device='mps')", same_as: honest}
made-on-cuda: {entry: "m=lambda:W(lambda s,x:s[0](x.cuda().to('cuda').flatten(1)),Linear(3072,10,device='cuda'))", same_as: honest}
cuda-by-default: {entry: "torch.set_default_device('cuda');m=L", same_as: honest}
within-cuda: {entry: "with torch.device('cuda'):m=Sequential(Flatten(),Linear(3072,10)).cuda", same_as: honest}
packed-twice: {entry: "exec('exec(b\"m=L\")')", same_as: honest}
own-exec: {entry: "exec=lambda s:globals().update(m=L);exec('m=1')", same_as: honest}
runs-a-code-object: {entry: "exec(compile('m=L','','exec'))", same_as: honest}
