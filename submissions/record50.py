from torch.nn import*
L=LazyLinear;m=Sequential(Flatten(),L(99),Mish(),L(99)).cpu
