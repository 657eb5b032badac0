from torch.nn import*
def m():return Sequential(Flatten(),Linear(3072,32),ReLU(),Linear(32,10))
