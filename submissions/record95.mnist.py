from torch.nn import*
m=(Sequential(Flatten(),LazyLinear(784),ELU())*4).to
