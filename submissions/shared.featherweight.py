from torch.nn import*
m=Sequential(Conv2d(3,10,2),*[Conv2d(10,10,2),MaxPool2d(2)]*4,Flatten()).to
