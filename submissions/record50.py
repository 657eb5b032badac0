from torch.nn import*
m=(Sequential(Flatten(),LazyLinear(3072),ReLU())*2).to
